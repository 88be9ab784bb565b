/*
 * Counters for Google Benchmark, whether or not it was built with its own. See perftally-cpp(3).
 *
 *     for (auto _ : tally::Counted(state, "cycles,instructions"))
 */
#ifndef PERFTALLY_GBENCH_HPP
#define PERFTALLY_GBENCH_HPP

#include <algorithm>
#include <cstddef>
#include <limits>
#include <map>

#include <benchmark/benchmark.h>

#include "perftally.hpp"

namespace tally
{

/**
 * Runs a benchmark's loop, and adds each event to its counters, as a mean for one iteration. Each
 * thread counts for itself. The counter "coverage" is 1 only if all values are exact.
 */
class Counted
{
public:
	Counted(benchmark::State &state, const std::string &events, uint64_t flags = 0)
	    : state_(state)
	{
		/* The loop's length is not ours to choose, so it cannot be run once a pass. */
		const detail::OwnedError error =
			counters_.open(events, (flags & ~uint64_t(TALLY_PASSES)) | TALLY_STOPPED |
						       TALLY_SUBTRACT_OVERHEAD);
		if (error)
			state_.SkipWithError(Error(*error).what());
	}

	~Counted()
	{
		if (running() == this)
			running() = nullptr;
	}

	Counted(const Counted &) = delete;
	Counted &operator=(const Counted &) = delete;

	class Iterator
	{
	public:
		struct __attribute__((unused)) Value {
		};

		Iterator(Counted *counted, benchmark::IterationCount left)
		    : counted_(counted), left_(left)
		{
		}

		Value operator*() const
		{
			return Value();
		}

		Iterator &operator++()
		{
			--left_;
			return *this;
		}

		bool operator!=(const Iterator &) const
		{
			if (__builtin_expect(left_ != 0, 1))
				return true;
			counted_->finish();
			return false;
		}

	private:
		Counted *counted_;
		benchmark::IterationCount left_;
	};

	Iterator begin()
	{
		return Iterator(this, start());
	}

	Iterator end()
	{
		return Iterator(this, 0);
	}

	/** In place of the state's, for `while (counted.KeepRunning())`. */
	bool KeepRunning()
	{
		if (__builtin_expect(!started_, 0))
			left_ = start();
		if (__builtin_expect(left_-- > 0, 1))
			return true;
		finish();
		return false;
	}

	/** What state.PauseTiming() and state.ResumeTiming() do after this header. */
	static void pause(benchmark::State &state)
	{
		if (running())
			running()->counters_.pause();
		state.PauseTiming();
	}

	static void resume(benchmark::State &state)
	{
		state.ResumeTiming();
		if (running())
			running()->counters_.resume();
	}

private:
	static Counted *&running()
	{
		static thread_local Counted *counted;
		return counted;
	}

	/* All iterations are one batch, so that the waits for other threads are not counted. */
	benchmark::IterationCount start()
	{
		started_ = true;
		/* The hardware is switched on before the clock starts. */
		counters_.start();
		counters_.pause();
		if (!state_.KeepRunningBatch(state_.max_iterations))
			return 0;
		running() = this;
		counters_.start();
		return state_.max_iterations;
	}

	void finish()
	{
		counters_.pause();
		if (running() != this)
			return;
		running() = nullptr;
		state_.KeepRunning();
		counters_.stop();
		publish();
	}

	/* Threads' counters are added up by name, so a name must not depend on a status. */
	void publish()
	{
		std::map<std::string, int> uses;
		std::map<tally_status, std::string> inexact;
		double coverage = 1;
		for (const Value &value : counters_.values()) {
			std::string name = value.event;
			const int use = ++uses[name];
			if (use > 1)
				name += "#" + std::to_string(use);
			if (value.status != TALLY_EXACT) {
				std::string &names = inexact[value.status];
				names += (names.empty() ? "" : ",") + name;
				coverage = std::min({ coverage, value.coverage, 0.999 });
			}
			if (value.status > TALLY_NOT_COUNTED)
				continue;
			state_.counters[name] = benchmark::Counter(
				value.status == TALLY_NOT_COUNTED
					? std::numeric_limits<double>::quiet_NaN()
					: static_cast<double>(value.value),
				benchmark::Counter::kAvgIterations);
		}
		state_.counters["coverage"] =
			benchmark::Counter(coverage, benchmark::Counter::kAvgThreads);

		std::string label;
		for (const auto &group : inexact)
			label += std::string(label.empty() ? "" : "; ") +
				 tally_status_name(group.first) + ": " + group.second;
		if (!label.empty())
			state_.SetLabel(label);
	}

	benchmark::State &state_;
	Counters counters_;
	benchmark::IterationCount left_ = 0;
	bool started_ = false;
};

namespace detail
{
struct TimingCall {
	void (*function)(benchmark::State &);
};

/* A macro that follows "state." can reach the state only through one of its members. */
inline void operator->*(benchmark::UserCounters &member, TimingCall call)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
	char *state = reinterpret_cast<char *>(&member) - offsetof(benchmark::State, counters);
#pragma GCC diagnostic pop
	call.function(*reinterpret_cast<benchmark::State *>(state));
}
} // namespace detail

} // namespace tally

/*
 * Google Benchmark has no hook for a pause, and a benchmark that paused only its clock would count
 * too much without a sign. With TALLY_NO_TIMING_MACROS, call Counted::pause() and resume()
 * yourself.
 */
#ifndef TALLY_NO_TIMING_MACROS
#define PauseTiming() counters->*(::tally::detail::TimingCall{ ::tally::Counted::pause })
#define ResumeTiming() counters->*(::tally::detail::TimingCall{ ::tally::Counted::resume })
#endif

#endif
