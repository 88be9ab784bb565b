tally_counters_read(3)

# NAME

tally_counters_read - get the counts and their statuses

# SYNOPSIS

```
#include <perftally.h>

enum tally_status tally_counters_read(struct tally_counters *counters,
	uint64_t *values);
enum tally_status tally_counters_read_n(struct tally_counters *counters,
	uint64_t *values, size_t count);
enum tally_status tally_counters_explain(struct tally_counters *counters,
	struct tally_value *values, size_t size);
```

# DESCRIPTION

*tally_counters_read*() stores *tally_counters_size*(3) counts, in the order
that the events were named. They run from the open, or the last start, without
the pauses. An event that has no value gets *TALLY_NO_VALUE*. A count is in its
event's unit, rounded; times are in nanoseconds.

It allocates nothing, and the counted thread takes no lock. That thread reads
the registers where the kernel allows it and it is quicker; otherwise each group
of events takes one *read*(2).

*tally_counters_read_n*() is the same for an array of _count_ values. Use it when
the events come from outside the program: a wildcard gives more values on one
machine than on another. If _count_ is too small, it sets all of them to
*TALLY_NO_VALUE* and returns *TALLY_NOT_COUNTED*. Its check takes a few
instructions, which *TALLY_SUBTRACT_OVERHEAD* does not take off.

*tally_counters_explain*() is slower, and tells more. _size_ is
*sizeof*(\*_values_). The texts live as long as the counters.

```
struct tally_value {
	const char *event;   /* with ":u" added if user_only */
	const char *unit;    /* such as "ns"; "" for a plain count */
	uint64_t value;
	uint64_t overhead;   /* what one read adds to the next */
	double coverage;     /* the share of the time counted, 0 to 1 */
	enum tally_status status;
	int user_only;       /* narrowed, for lack of permission */
	const char *cause;   /* why it is inexact or narrowed, or NULL */
	const char *remedy;  /* or NULL */
};
```

The difference of two reads includes _overhead_, whatever the flags.

# PERMISSIONS

Where only user mode may be counted, a hardware event is narrowed to that. It is
then exact, and _user_only_ is set. Page faults and context switches come whole
from *getrusage*(2) instead, and only the counted thread can read them. With
*TALLY_LATER_THREADS* that is not possible: faults are partial, and switches
denied.

# RETURN VALUE

The worst status of the values. *TALLY_NOT_COUNTED* if an argument is NULL.

# NOTES

If *kernel.perf_user_access* or the *rdpmc* file in sysfs is set to 0 while a
thread reads registers, the instruction faults. A program that must outlast that
opens with *TALLY_NO_DIRECT_READS*.

*prctl*(2) with *PR_TASK_PERF_EVENTS_DISABLE* acts as a pause.

# SEE ALSO

*libperftally*(3), *tally_counters_open*(3)
