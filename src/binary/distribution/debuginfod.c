#include "binary/distribution/debuginfod.h"

#include <errno.h>

#include "base/library.h"
#include "host/sched.h"

#define URLS "DEBUGINFOD_URLS"

bool debuginfod_is_wanted(void)
{
	const char *urls = secure_getenv(URLS);
	return urls && urls[strspn(urls, " ")];
}

#ifdef BIND_LIBRARIES
/* libdebuginfod has no static form. */
static struct tally_error *ask(enum served kind, struct build_id id, const char *source,
			       char **path)
{
	(void)kind, (void)id, (void)source, (void)path;
	return error_advise(
		error_new(TALLY_ERROR_UNSUPPORTED, "a static perftally cannot use debuginfod"),
		"report with one that is not static");
}
#else
/* Declared here, since installing its header's package can set DEBUGINFOD_URLS for every user. */
struct client;
struct client *debuginfod_begin(void);
int debuginfod_find_debuginfo(struct client *client, const uint8_t *id, int size, char **path);
int debuginfod_find_executable(struct client *client, const uint8_t *id, int size, char **path);
int debuginfod_find_source(struct client *client, const uint8_t *id, int size, const char *source,
			   char **path);
void debuginfod_set_progressfn(struct client *client, int (*cancels)(struct client *, long, long));
const char *debuginfod_get_url(struct client *client);

#define LIBDEBUGINFOD_FUNCTIONS(X)                                                                 \
	X(debuginfod_begin)                                                                        \
	X(debuginfod_find_debuginfo)                                                               \
	X(debuginfod_find_executable)                                                              \
	X(debuginfod_find_source)                                                                  \
	X(debuginfod_set_progressfn)                                                               \
	X(debuginfod_get_url)
LIBRARY_DEFINE(libdebuginfod, LIBDEBUGINFOD_FUNCTIONS, "libdebuginfod.so.1", "libdebuginfod1", URLS)

#define TIMEOUT "DEBUGINFOD_TIMEOUT"
#define DEFAULT_TIMEOUT "10"
/* The library refuses this without a look at the network; with no URL it would skip its cache. */
#define CACHE_ONLY "http://["

enum {
	CONNECTING_GRACE = 5, /* seconds */
};

/*
 * For the whole process, which may read many recordings and should wait for a dead server once.
 * libcurl and what it loads cannot safely be unloaded.
 */
static struct {
	struct libdebuginfod call;
	struct client *client;
	uint64_t asked_at, patience; /* of the present query */
	uint64_t wasted;	     /* nanoseconds, on queries that gave nothing */
	bool cancelled;
} session;

/*
 * The library's own timeout does not cover connecting. It should come first wherever it can, as the
 * library takes a cancelled query for a missing file, and remembers that for ten minutes.
 */
static int cancels(struct client *client, long done, long size)
{
	(void)done, (void)size;
	uint64_t waited = host_now() - session.asked_at;
	session.cancelled |= waited > session.patience &&
			     waited - session.patience > CONNECTING_GRACE * SECOND &&
			     !session.call.debuginfod_get_url(client);
	return session.cancelled;
}

static struct tally_error *start_session(void)
{
	if (session.client)
		return NULL;
	TRY(libdebuginfod_bind(&session.call));
	TRY_ALLOC(session.client = session.call.debuginfod_begin());
	if (!getenv("DEBUGINFOD_PROGRESS"))
		session.call.debuginfod_set_progressfn(session.client, cancels);
	return NULL;
}

static int query(enum served kind, struct build_id id, const char *source, char **path)
{
	const struct libdebuginfod *call = &session.call;
	if (kind == SERVED_SOURCE)
		return call->debuginfod_find_source(session.client, id.bytes, id.size, source,
						    path);
	return (kind == SERVED_BINARY
			? call->debuginfod_find_executable
			: call->debuginfod_find_debuginfo)(session.client, id.bytes, id.size, path);
}

/*
 * The library takes settings only from the environment, and by default can wait for ever. It gets
 * an environment of its own, so that commands which run later have the user's. The first entry
 * counts.
 */
static int query_with_limits(enum served kind, struct build_id id, const char *source,
			     bool cache_only, char **path)
{
	static const char *const defaults[] = { TIMEOUT "=" DEFAULT_TIMEOUT,
						"DEBUGINFOD_MAXTIME=120",
						"DEBUGINFOD_RETRY_LIMIT=0", NULL };
	char **users = environ;
	size_t count = 0;
	while (users[count])
		count++;
	AUTO_FREE const char **own = calloc(1 + count + COUNT_OF(defaults), sizeof(*own));
	if (!own)
		return -ENOMEM;
	own[0] = URLS "=" CACHE_ONLY;
	memcpy(mempcpy(own + cache_only, users, count * sizeof(*own)), defaults, sizeof(defaults));
	environ = (char **)own;
	int result = query(kind, id, source, path);
	environ = users;
	return result;
}

static struct tally_error *ask(enum served kind, struct build_id id, const char *source,
			       char **path)
{
	TRY(start_session());
	int timeout = (int)strtol(getenv(TIMEOUT) ?: DEFAULT_TIMEOUT, NULL, 10);
	session.patience = timeout > 0 ? (uint64_t)timeout * SECOND : NEVER;
	session.asked_at = host_now();
	session.cancelled = false;
	bool given_up = session.wasted >= session.patience;
	AUTO_CLOSE int result = query_with_limits(kind, id, source, given_up, path);
	if (result >= 0)
		return NULL;
	session.wasted += host_now() - session.asked_at;
	if (given_up || session.cancelled || result == -ETIME)
		return error_advise(error_new(TALLY_ERROR_SYSTEM, "debuginfod took too long"),
				    "check " URLS ", or allow more seconds in " TIMEOUT
				    " and DEBUGINFOD_MAXTIME");
	if (result == -ENOENT)
		return NULL;
	return error_advise(error_system(-result, "debuginfod failed"), "check " URLS);
}
#endif

struct tally_error *debuginfod_fetch(enum served kind, struct build_id id, const char *source,
				     struct arena *arena, const char **path)
{
	AUTO_FREE char *found = NULL;
	*path = NULL;
	if (id.size && debuginfod_is_wanted())
		TRY(ask(kind, id, source, &found));
	if (found)
		TRY_ALLOC(*path = arena_copy(arena, found));
	return NULL;
}
