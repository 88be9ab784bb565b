// gbench EVENTS ITERATIONS [--benchmark_...]: benchmarks whose counts an iteration are known.
#include <perftally-gbench.hpp>

#include "../workloads/workload.h"

static const char *events;

// 2,000 instructions.
static void loop(benchmark::State &state)
{
	for (auto _ : tally::Counted(state, events))
		spin(1000);
}

// The same, with ten times as much in a pause.
static void paused_loop(benchmark::State &state)
{
	for (auto _ : tally::Counted(state, events)) {
		state.PauseTiming();
		spin(10000);
		state.ResumeTiming();
		spin(1000);
	}
}

// Ten page faults for the first thread, twenty for the second, and so on.
static void faults(benchmark::State &state)
{
	touch_pages(500);
	tally::Counted counted(state, events);
	while (counted.KeepRunning()) {
		touch_pages(10 * static_cast<size_t>(state.thread_index() + 1));
		(&state)->PauseTiming();
		touch_pages(7);
		(&state)->ResumeTiming();
	}
	touch_pages(500);
}

int main(int argc, char **argv)
{
	benchmark::Initialize(&argc, argv);
	if (argc != 3)
		errx(EXIT_USAGE, "usage: gbench EVENTS ITERATIONS [--benchmark_...]");
	events = argv[1];
	const auto iterations = static_cast<benchmark::IterationCount>(parse_number(argv[2]));
	benchmark::RegisterBenchmark("loop", loop)->Iterations(iterations)->ThreadRange(1, 2);
	benchmark::RegisterBenchmark("paused", paused_loop)->Iterations(iterations);
	benchmark::RegisterBenchmark("faults", faults)
		->Iterations(iterations)
		->Threads(1)
		->Threads(4);
	benchmark::RunSpecifiedBenchmarks();
}
