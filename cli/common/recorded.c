#include "cli/common/recorded.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "binary/perfdata/format.h"
#include "host/storage/claims.h"
#include "host/storage/storage.h"
#include "sample/hotspots/nameless.h"

enum {
	ENOUGH_SAMPLES = 100, /* with fewer, a share can be off by more than ten points */
	NAMELESS_SHOWN = 5,
	WORRYING_PERCENT = 5, /* of the samples: lost, broken or nameless */
};

static const double NEGLIGIBLE_PERCENT = 0.1;

bool recorded_option(struct recorded_choice *choice, const struct option_spec *option,
		     const char *argument)
{
	choice->without_launcher |= option->id == OPTION_NO_LAUNCHER;
	const char **value = option->id == 'i'			   ? &choice->path
			     : option->id == OPTION_RECORDED_EVENT ? &choice->event
			     : option->id == OPTION_SYMFS	   ? &choice->search.symfs
			     : option->id == OPTION_KALLSYMS	   ? &choice->search.kallsyms
								   : NULL;
	if (value)
		*value = argument;
	if (option->id == OPTION_KALLSYMS)
		claim_input(argument);
	return option->id == OPTION_NO_LAUNCHER || value;
}

/* To `record`, -o names the recording, so it is easily given here in place of -i. */
struct tally_error *recorded_open_delivery(struct delivery *delivery)
{
	const char *path = delivery->path;
	AUTO_CLOSE int fd = path && !text_equal(path, "-") ? host_open_regular(path) : -1;
	uint64_t magic;
	if (fd >= 0 && read(fd, &magic, sizeof(magic)) == sizeof(magic) && magic == PERFDATA_MAGIC)
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "%s is a recording, which the report would replace",
					      path),
				    "give -o another name");
	return delivery_open(delivery, STDOUT_FILENO);
}

const char *recorded_event_name(const struct recorded *recorded, size_t event)
{
	return recorded->sums.recording.events.items[event].name;
}

static bool begins_with_word(const char *name, const char *word)
{
	const char *rest = text_after(name, word);
	return rest && (!*rest || strchr(":/,", *rest));
}

/* "cycles" and "cpu_core" both stand for "cpu_core/cycles:P/". */
static bool is_short_for(const char *typed, const char *name)
{
	const char *slash = strchr(name, '/');
	return begins_with_word(name, typed) || (slash && begins_with_word(slash + 1, typed));
}

static struct tally_error *choose_events(struct recorded *recorded, const char *typed)
{
	struct sample_sums *sums = &recorded->sums;
	string_vec names = { 0 };
	bool whole_name = false, known = !typed;
	VEC_EACH(event, &sums->recording.events) {
		TRY_ALLOC(VEC_PUSH(&sums->arena, &names, event->name));
		whole_name |= text_equal(typed, event->name);
	}
	for (size_t i = 0; i < names.count; i++) {
		if (typed && !(whole_name ? text_equal : is_short_for)(typed, names.items[i]))
			continue;
		known = true;
		if (recorded->wholes[i].samples)
			TRY_ALLOC(VEC_PUSH(&sums->arena, &recorded->events, i));
	}
	if (known)
		return NULL;
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "%s has no event '%.80s'", recorded->name, typed),
		"it has %s", text_list(&sums->arena, &names, 20) ?: "others");
}

struct tally_error *recorded_load(struct recorded *recorded, const struct recorded_choice *choice,
				  struct sample_sums_request request)
{
	struct sample_sums *sums = &recorded->sums;
	const char *path = choice->path ?: "perf.data";
	recorded->name = text_equal(path, "-") ? "standard input" : path;
	request.search = choice->search;
	request.without_launcher = choice->without_launcher;
	TRY(sample_sums_load(sums, path, &request));
	if (filter_is_set(&choice->filter))
		filter_apply(&choice->filter, sums);
	size_t events = sums->recording.events.count;
	TRY_ALLOC(ARENA_NEW(&sums->arena, recorded->wholes, events));
	for (size_t i = 0; i < events; i++)
		recorded->wholes[i].damage = sums->recording.damage;
	VEC_EACH(bucket, &sums->buckets)
		whole_add(&recorded->wholes[bucket->event], bucket);
	return choose_events(recorded, choice->event);
}

void recorded_free(struct recorded *recorded)
{
	sample_sums_free(&recorded->sums);
	*recorded = (struct recorded){ 0 };
}

int recorded_status(const struct recorded *recorded)
{
	return recorded->sums.recording.damage ? EXIT_DAMAGED : 0;
}

size_t recorded_busiest_kind(const struct recorded *recorded, size_t event)
{
	const char *terms = strchr(recorded_event_name(recorded, event), '/');
	size_t busiest = event;
	VEC_EACH(other, &recorded->events)
		if (terms &&
		    text_equal(terms, strchr(recorded_event_name(recorded, *other), '/')) &&
		    recorded->wholes[*other].period > recorded->wholes[busiest].period)
			busiest = *other;
	return busiest;
}

bool recorded_one_event(struct recorded *recorded, struct report *report, size_t *event)
{
	if (!recorded->events.count)
		return false;
	const size_t *events = recorded->events.items;
	*event = recorded_busiest_kind(recorded, events[0]);
	bool is_first = *event == events[0];
	if (recorded->events.count > 1)
		report_note(report,
			    report_printf(report, "this is %s, the %s of %zu events in %s",
					  recorded_event_name(recorded, *event),
					  is_first ? "first" : "busiest", recorded->events.count,
					  recorded->name),
			    report_printf(report, "--event %s",
					  recorded_event_name(recorded, events[is_first])));
	return true;
}

struct teller {
	struct recorded *recorded;
	struct report *report;
	const char *prefix;
};

PRINTF_LIKE(4, 5)
static void tell(const struct teller *teller, bool warns, const char *remedy, const char *format,
		 ...)
{
	struct report *report = teller->report;
	va_list arguments;
	va_start(arguments, format);
	const char *text = report_keep(report, arena_vprintf(&report->arena, format, arguments));
	va_end(arguments);
	(warns ? report_warn
	       : report_note)(report, report_printf(report, "%s%s", teller->prefix, text), remedy);
}

static double percent(double part, uint64_t all)
{
	return 100 * part / (double)MAX(all, 1);
}

static void tell_of_losses(const struct teller *teller)
{
	const struct sample_sums *sums = &teller->recorded->sums;
	if (sums->recording.damage)
		tell(teller, true, NULL,
		     "the recording is damaged, with %" PRIu64 " whole sample%s: %s", sums->samples,
		     plural(sums->samples), sums->recording.damage);
	double lost = percent((double)sums->lost, sums->lost + sums->samples);
	if (sums->lost)
		tell(teller, lost >= WORRYING_PERCENT, "record at a lower rate (-F)",
		     "the kernel lost %" PRIu64 " sample%s (%.3g%%), which no share includes",
		     sums->lost, plural(sums->lost), lost);
	if (sums->throttles)
		tell(teller, false,
		     "record at a lower rate (-F), or raise kernel.perf_event_max_sample_rate",
		     "the kernel throttled sampling %" PRIu64
		     " time%s, so the busiest moments have too few samples",
		     sums->throttles, plural(sums->throttles));
}

static void tell_of_too_few(const struct teller *teller)
{
	static const char remedy[] = "record a longer run, or at a higher rate (-F)";
	const struct recorded *recorded = teller->recorded;
	if (!recorded->events.count)
		tell(teller, true,
		     recorded->sums.recording.damage || recorded->sums.samples ? NULL : remedy,
		     "the recording has no samples%s",
		     recorded->sums.samples ? " of the kind that was asked for" : "");
	VEC_EACH(event, &recorded->events) {
		const struct whole *whole = &recorded->wholes[*event];
		const char *name = recorded_event_name(recorded, *event);
		/* More samples of a kind of core that the work only touched would add nothing. */
		bool matters = recorded_busiest_kind(recorded, *event) == *event;
		if (whole->samples < ENOUGH_SAMPLES)
			tell(teller, matters, matters ? remedy : NULL,
			     "too few samples to go by: %" PRIu64 " of %s", whole->samples, name);
		else if (whole_effective_samples(whole) < ENOUGH_SAMPLES / 2.0)
			tell(teller, matters, matters ? remedy : NULL,
			     "too few samples to go by: about %.0f of the %" PRIu64
			     " of %s carry most of the weight",
			     whole_effective_samples(whole), whole->samples, name);
	}
}

static void tell_of_broken_stacks(const struct teller *teller)
{
	const struct sample_sums *sums = &teller->recorded->sums;
	uint64_t stacks = 0, broken = 0;
	double weighed = 0;
	bool by_dwarf = false;
	VEC_EACH(event, &teller->recorded->events) {
		const struct event_total *total = &sums->totals[*event];
		stacks += total->stacks;
		broken += total->broken_stacks;
		weighed += percent((double)total->broken_period, total->period) *
			   (double)total->stacks;
		by_dwarf |= sums->recording.events.items[*event].attr.sample_type &
			    PERF_SAMPLE_STACK_USER;
	}
	if (!broken)
		return;
	const char *remedy =
		by_dwarf ? "record more of each stack (--call-graph dwarf,65528), and keep the "
			   "binaries"
			 : "record with --call-graph dwarf, or build with -fno-omit-frame-pointer";
	double share = weighed / (double)stacks;
	bool worrying = share >= WORRYING_PERCENT;
	bool uneven = fabs(share - percent((double)broken, stacks)) > share / 100;
	tell(teller, worrying, worrying ? remedy : NULL,
	     "%.3g%% of the stacks are broken (%" PRIu64 " of %" PRIu64
	     "%s): they stop short of their thread's start, so callers' totals are too low",
	     share, broken, stacks, uneven ? ", weighed by period" : "");
}

static struct tally_error *tell_of_nameless(const struct teller *teller)
{
	const struct recorded *recorded = teller->recorded;
	AUTO(arena_free) struct arena scratch = { 0 };
	nameless_vec modules = { 0 };
	uint64_t all = 0;
	double rest = 0;
	size_t told = 0, untold = 0;
	VEC_EACH(event, &recorded->events)
		all += recorded->wholes[*event].samples;
	TRY(nameless_find(&recorded->sums, recorded->wholes, &recorded->events, &scratch,
			  &modules));
	VEC_EACH(each, &modules) {
		const struct reason *problem = module_problem(each->module);
		const char *path = module_path(each->module);
		double share = percent(each->samples, all);
		if (told < NAMELESS_SHOWN && share >= NEGLIGIBLE_PERCENT) {
			tell(teller, share >= WORRYING_PERCENT, problem->remedy,
			     "no names for %.3g%% of the samples, in %s: %s", share, path,
			     problem->cause);
			told++;
		} else if (told < NAMELESS_SHOWN && percent(each->calls, all) >= WORRYING_PERCENT) {
			tell(teller, false, problem->remedy, "no names for callers in %s: %s", path,
			     problem->cause);
			told++;
		} else {
			rest += each->samples;
			untold += each->samples > 0;
		}
	}
	if (percent(rest, all) >= NEGLIGIBLE_PERCENT)
		tell(teller, false, NULL, "no names for %.3g%% of the samples, in %zu%s module%s",
		     percent(rest, all), untold, told ? " more" : "", plural(untold));
	return NULL;
}

static void tell_of_launcher(const struct teller *teller)
{
	const struct sample_sums *sums = &teller->recorded->sums;
	uint64_t samples = 0;
	for (size_t i = 0; i < sums->recording.events.count; i++)
		samples += sums->totals[i].launcher_samples;
	if (samples)
		tell(teller, false, NULL, "left out: %" PRIu64 " sample%s of the launcher", samples,
		     plural(samples));
}

void recorded_notes(struct recorded *recorded, struct report *report, bool named)
{
	struct teller teller = { recorded, report,
				 named ? report_printf(report, "%s: ", recorded->name) : "" };
	tell_of_losses(&teller);
	tell_of_launcher(&teller);
	tell_of_too_few(&teller);
	tell_of_broken_stacks(&teller);
	struct tally_error *error = tell_of_nameless(&teller);
	report->out_of_memory |= error || error_memory_ran_out();
	tally_error_free(error);
}

struct cell cell_share(struct report *report, const struct reading *share)
{
	return reading_has_value(share)
		       ? cell_text(report_printf(report, "%.2f%%", (double)share->value))
		       : CELL_NO_VALUE;
}

struct cell cell_share_margin(struct report *report, const struct reading *share)
{
	double value = (double)share->value;
	if (!share->has_interval)
		return CELL_NONE;
	return cell_toned(cell_text(report_printf(report, "±%.2f",
						  MAX(share->high - value, value - share->low))),
			  TONE_QUIET);
}

void cells_of_share(struct cell cells[static 3], const struct reading *share)
{
	cells[0] = cell_number(reading_has_value(share) ? share->value : NAN, 2);
	cells[1] = cell_number(share->has_interval ? share->low : NAN, 2);
	cells[2] = cell_number(share->has_interval ? share->high : NAN, 2);
}
