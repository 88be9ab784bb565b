// Counters in a Google Benchmark: only the head of the loop changes.
#include <algorithm>
#include <numeric>
#include <vector>

#include <perftally-gbench.hpp>

static void sort_reversed(benchmark::State &state)
{
	std::vector<int> numbers(1000);
	for (auto _ : tally::Counted(state, "cycles,instructions,task-clock")) {
		state.PauseTiming();
		std::iota(numbers.rbegin(), numbers.rend(), 0);
		state.ResumeTiming();
		std::sort(numbers.begin(), numbers.end());
		benchmark::DoNotOptimize(numbers.data());
	}
}

// NOLINTNEXTLINE(cert-err58-cpp)
BENCHMARK(sort_reversed)->Threads(1)->Threads(2);

BENCHMARK_MAIN();
