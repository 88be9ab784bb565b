// Runs the C++ fragment in the file FRAGMENT, as the body of a benchmark.
#include <iostream>
#include <perftally-gbench.hpp>
#include <perftally.hpp>

static void work()
{
	benchmark::ClobberMemory();
}

static void fragment(benchmark::State &state)
{
	work();
#ifdef FRAGMENT
#include FRAGMENT
#endif
	// Google Benchmark insists on one loop.
	if (state.iterations() == 0)
		while (state.KeepRunning())
			;
}

BENCHMARK(fragment);
BENCHMARK_MAIN();
