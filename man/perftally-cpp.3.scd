perftally-cpp(3)

# NAME

perftally-cpp - scopes for libperftally, and counters for Google Benchmark

# SYNOPSIS

```
#include <perftally.hpp>
#include <perftally-gbench.hpp>
```

Both are headers only, for C++11 and later, in the namespace *tally*.

# PERFTALLY.HPP

*Counters*(_events_, _flags_ = 0)
	Owns a set of *tally_counters_open*(3), and can be moved. It throws
	*Error*, a *std::runtime_error* with a *code*(); without exceptions it
	prints that and aborts. *open*(_events_, _flags_), on one that was made
	empty, returns the error instead.

	*read*(), *start*(), *stop*(), *pause*(), *resume*() and *size*() are the C
	calls, and *get*() is the C pointer. *values*() gives a vector of *Value*,
	which is *struct tally_value*. *measure*(_work_) calls _work_, once for each
	pass with *TALLY_PASSES*, and gives its values.

*Counting*(_counters_), *Paused*(_counters_)
	Resume, or pause, to the end of the scope.

*Region*(_name_), *TALLY_REGION*(_name_)
	A region to the end of the scope. _name_ must last as long.

# PERFTALLY-GBENCH.HPP

```
for (auto _ : tally::Counted(state, "cycles,instructions"))
	work();
```

*Counted*(_state_, _events_, _flags_ = 0) runs the benchmark's loop, and also
has *KeepRunning*(). Each event becomes a counter of the benchmark: its mean for
one iteration, over all threads. A name that is repeated gets #2, #3 and so on.
A wrong name skips the benchmark with an error.

The counter *coverage* is 1 only if all values are exact. Otherwise the label is
set to their statuses. An event that is unsupported or denied has no counter,
and one that never had its turn is NaN.

After this header, *PauseTiming*() and *ResumeTiming*() are macros that pause the
counters too. Include it in every file that calls them. With
*TALLY_NO_TIMING_MACROS* defined, call *Counted::pause*(_state_) and
*Counted::resume*(_state_) in their place.

# SEE ALSO

*libperftally*(3), *tally_region_begin*(3)
