libperftally(3)

# NAME

libperftally - count hardware and software events inside a program

# SYNOPSIS

```
#include <perftally.h>

#define TALLY_API_VERSION 2

int tally_api_version(void);
const char *tally_status_name(enum tally_status status);
void tally_error_free(struct tally_error *error);
```

Link with *pkg-config --libs perftally*, or in CMake with *perftally::perftally*
or *perftally::static*.

# DESCRIPTION

The library has the event names, the planner and the statuses of the *perftally*
command.

*tally_counters_open*(3), *tally_counters_read*(3), *tally_counters_start*(3)
	Sets of counters on a thread.

*tally_region_begin*(3)
	Named regions, whose events are chosen when the program is run.

*tally_pmus_measure*(3)
	How many counters are free, and who has the rest.

*perftally-cpp*(3)
	Scopes for C++, and counters for Google Benchmark.

It starts no thread, handles no signal and never exits. It prints only what the
environment asks of regions. Its descriptors are closed on exec.

# VERSIONS

Calls are added, and never changed. *TALLY_API_VERSION* rises with each addition.
It is the version of the header, and *tally_api_version*() gives that of the
library which the program runs with. Version 2 added these two and
*tally_counters_read_n*(3). The header of the first has no such macro.

# STATUSES

Every value has an *enum tally_status*. From best to worst:

*TALLY_EXACT*
	It was counted throughout, and that was checked.

*TALLY_ESTIMATED*
	It had a counter for a part of the time, and is scaled up.

*TALLY_SIMULATED*
	It is from a simulator. The library never gives this.

*TALLY_PARTIAL*
	It is a lower bound.

*TALLY_NOT_COUNTED*, *TALLY_UNSUPPORTED*, *TALLY_DENIED*
	There is no value: it never had a counter, this machine lacks it, or this
	user may not count it.

*tally_status_name*() gives a static string, such as "not-counted".

# ERRORS

A call that can fail returns NULL, or an error for *tally_error_free*(), which
accepts NULL. It then leaves its outputs as they were, and nothing open.

```
struct tally_error {
	enum tally_error_code code;
	int system_error;    /* the errno behind it, or 0 */
	const char *cause;   /* may span lines */
	const char *remedy;  /* or NULL */
};
```

*TALLY_ERROR_MEMORY*
	Memory ran out.

*TALLY_ERROR_INVALID*
	A wrong call, or a name that cannot be understood.

*TALLY_ERROR_UNSUPPORTED*, *TALLY_ERROR_DENIED*
	This machine cannot do it, or this user may not.

*TALLY_ERROR_LIMIT*
	There are too few counters or descriptors.

*TALLY_ERROR_SYSTEM*
	A system call failed.

# SEE ALSO

*perf_event_open*(2)
