#include "lib/regions/session.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>

#include "host/storage/output.h"
#include "lib/regions/summary.h"
#include "report/complaints.h"
#include "report/render.h"

static struct session session;

/* Of a program that reports by itself. */
static struct {
	pid_t pid; /* the processes that it forks only add to the store */
	struct arena arena;
	struct output output;
	enum format format;
	bool per_thread;
} reporter;

/* NULL if it is empty, or if the program is set-user-ID. */
static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);
	return value && *value ? value : NULL;
}

/* A write to a pipe that nobody reads would end the program by SIGPIPE. */
static bool has_lost_its_reader(int fd)
{
	struct pollfd state = { .fd = fd };
	return poll(&state, 1, 0) > 0 && state.revents & (POLLERR | POLLHUP);
}

/* Frees @error. */
static void complain(struct tally_error *error)
{
	if (error && !has_lost_its_reader(STDERR_FILENO))
		dprintf(STDERR_FILENO, "perftally: regions: %s\n%s%s%s", error->cause,
			error->remedy ? "  try: " : "", error->remedy ?: "",
			error->remedy ? "\n" : "");
	tally_error_free(error);
}

static struct tally_error *adopt_events(const char *events, uint64_t flags)
{
	session.for_command = true;
	TRY(setup_make(&session.setup, *events ? events : NULL, flags, false));
	if (session.setup.events.events.count != session.store.event_count)
		return error_new(TALLY_ERROR_INVALID,
				 "the names of the events mean something else to the program");
	return NULL;
}

static struct tally_error *join(const char *address, bool *measuring)
{
	const char *events;
	uint64_t flags;
	TRY(store_join(&session.store, address, &events, &flags));
	struct tally_error *error = adopt_events(events, flags);
	*measuring = !error;
	if (error)
		store_fail(&session.store, error->cause);
	tally_error_free(error);
	return NULL;
}

/* The program may be in another folder by the time that it exits. */
static struct tally_error *open_output(const char *path)
{
	if (!path || text_equal(path, "-"))
		return output_to_descriptor(&reporter.output, path ? STDOUT_FILENO : STDERR_FILENO);
	const char *mark = strstr(path, "%p");
	if (mark)
		TRY_ALLOC(path = arena_printf(&reporter.arena, "%.*s%d%s", (int)(mark - path), path,
					      getpid(), mark + 2));
	AUTO_FREE char *folder = *path == '/' ? NULL : getcwd(NULL, 0);
	TRY_ALLOC(path = arena_printf(&reporter.arena, "%s%s%s", folder ?: "", folder ? "/" : "",
				      path));
	return output_to_file(&reporter.output, path, OUTPUT_REPLACE);
}

static struct tally_error *stand_alone(const char *events, bool *measuring)
{
	const char *format = variable("PERFTALLY_REGIONS_FORMAT");
	if (format && !format_from_name(format, &reporter.format))
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "PERFTALLY_REGIONS_FORMAT: unknown format '%.40s'",
					      format),
				    "text, json, csv, markdown or html");
	TRY(format_prepare(reporter.format));
	TRY(open_output(variable("PERFTALLY_REGIONS_OUTPUT")));
	reporter.per_thread = !text_equal(variable("PERFTALLY_REGIONS_PER_THREAD") ?: "0", "0");

	bool defaults = text_equal(events, "1");
	TRY(setup_make(&session.setup, defaults ? REGION_DEFAULT_EVENTS : events, 0, defaults));
	TRY(store_create_private(&session.store, session.setup.events.events.count));
	reporter.pid = getpid();
	*measuring = true;
	return NULL;
}

struct session *session_start(void)
{
	const char *address = variable(STORE_VARIABLE), *events = variable("PERFTALLY_REGIONS");
	bool measuring = false;
	if (address)
		complain(join(address, &measuring));
	else if (events && !text_equal(events, "0"))
		complain(stand_alone(events, &measuring));
	if (measuring)
		return &session;
	setup_free(&session.setup);
	store_free(&session.store);
	output_free(&reporter.output);
	arena_free(&reporter.arena);
	return NULL;
}

static struct tally_error *write_report(const struct report *report)
{
	AUTO(memstream_free) struct memstream text = { 0 };
	TRY_ALLOC(memstream_open(&text));
	struct style style = { reporter.format, .width = output_terminal_width(&reporter.output) };
	TRY(report_render(report, style, text.stream));
	if (has_lost_its_reader(reporter.output.fd))
		return NULL;
	return output_write_memory(&reporter.output, &text);
}

static struct tally_error *make_report(void)
{
	AUTO(report_free) struct report report = { 0 };
	AUTO(summary_free) struct summary summary = { 0 };
	const struct setup *setup = &session.setup;
	TRY(summary_start(&summary, &setup->arrangement.plan, reporter.per_thread));
	TRY(summary_add(&summary, &session.store, NULL));
	report.title = report_printf(&report, "Regions of: %s", program_invocation_short_name);
	report_field(&report, "runs", cell_number(1, 0));
	TRY(summary_report(&summary, &report));

	const struct reason *restriction = &setup->survey.restriction;
	bool narrowed = false;
	VEC_EACH(event, &setup->events.events)
		narrowed |= event->asked_name && !event_is_absent(event);
	if (narrowed)
		REPORT_WARN(&report, restriction->remedy,
			    "events are narrowed to user mode (:u), since %s", restriction->cause);
	return write_report(&report);
}

void session_end(void)
{
	if (reporter.pid != getpid())
		return;
	/* The program may have chosen decimal commas. */
	locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), own = uselocale(plain);
	complain(make_report());
	uselocale(own);
	if (plain)
		freelocale(plain);
}
