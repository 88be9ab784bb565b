tally_region_begin(3)

# NAME

tally_region_begin - count events in named parts of a program

# SYNOPSIS

```
#include <perftally.h>

void tally_region_begin(const char *name);
void tally_region_end(const char *name);
```

# DESCRIPTION

These mark a region of the calling thread. Regions nest, up to 100 deep, and one
includes those inside it. The same name under another parent is another region.
A name has 1 to 1,000 bytes, and is copied. *errno* is kept.

Regions are measured under *perftally stat --regions*, or if the environment
asks at the first call. Otherwise each call is a load and a branch.

The report has each region's calls, and for each event the total, mean, least
and most. What the two calls add is measured in each thread, and taken off.

A forked child has counters of its own, and adds to its parent's report. It may
end the regions that it was born in, which count only for the parent.

Both are inline: they test *tally_regions_wanted*, and call
*tally_region_enter*() or *tally_region_leave*(). Bindings to other languages
can call those directly.

# ENVIRONMENT

These are ignored in a set-user-ID program.

*PERFTALLY_REGIONS*
	The events, as for *perftally stat -e*, or 1 for a default set. The report
	is written when the program exits.

*PERFTALLY_REGIONS_FORMAT*
	text (the default), json, csv, markdown or html.

*PERFTALLY_REGIONS_OUTPUT*
	A file, in which %p stands for the process id, or - for standard output.
	The default is standard error.

*PERFTALLY_REGIONS_PER_THREAD*
	If 1, each thread has its own rows.

*PERFTALLY_REGIONS_STORE*
	Is set by *perftally stat --regions*, and overrides the others.

# ERRORS

No mistake stops the program or changes its exit status. A wrong setting is
printed once, and nothing is measured. These are warnings in the report:

- A region that is open when its thread or the program ends, or when one around
  it is ended. Its values are partial.
- An end whose name is not open. It is ignored.
- A name that is NULL, empty or too long. That region, with those inside it,
  counts only in the one around it.

# SEE ALSO

*libperftally*(3), *perftally-cpp*(3)
