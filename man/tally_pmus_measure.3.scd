tally_pmus_measure(3)

# NAME

tally_pmus_measure - find how many counters are free, and who has the rest

# SYNOPSIS

```
#include <perftally.h>

struct tally_error *tally_pmus_measure(struct tally_pmus **out);
void tally_pmus_free(struct tally_pmus *pmus);

struct tally_error *tally_holders_find(struct tally_holders **out);
void tally_holders_free(struct tally_holders *holders);
```

# DESCRIPTION

Each gives a list, from its member _first_. Later versions may add members to
the structs. The two that free them accept NULL.

*tally_pmus_measure*() measures by trial, as *perftally counters* does. The
thread is moved over the CPUs, and gets its own set back. Counters that it has
running are not free. The list is empty on a machine without counters.

```
struct tally_pmu {
	const struct tally_pmu *next;
	const char *name;
	const char *cpus;          /* such as "0-3,8" */
	int core;                  /* it is a kind of CPU core */
	enum tally_status status;  /* the numbers are 0 unless exact */
	const char *cause;         /* why it is not, or NULL */
	unsigned general, fixed;
	unsigned free, free_if_pinned;  /* the least on any CPU */
};
```

*tally_holders_find*() lists the others that have perf events open, as
*perftally holders* does. Without privilege it sees less, and _blind_spot_ in
*struct tally_holders* says why.

```
struct tally_holder {
	const struct tally_holder *next;
	int pid;                    /* 0 for anything but a process */
	const char *name;
	const char *const *events;  /* ends with NULL; "?" if unknown */
	size_t competing;           /* those that may want a counter */
	const char *remedy;         /* how to get its counters, or NULL */
};
```

# RETURN VALUE

NULL, or an error: see *libperftally*(3).
