/* perftally for C++11 and later: perftally.h with scopes. See perftally-cpp(3). */
#ifndef PERFTALLY_HPP
#define PERFTALLY_HPP

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "perftally.h"

namespace tally
{

using Value = tally_value;

class Error : public std::runtime_error
{
public:
	explicit Error(const tally_error &error)
	    : std::runtime_error(std::string(error.cause) + (error.remedy ? "\n  try: " : "") +
				 (error.remedy ? error.remedy : "")),
	      code_(error.code)
	{
	}

	tally_error_code code() const noexcept
	{
		return code_;
	}

private:
	tally_error_code code_;
};

namespace detail
{
using OwnedError = std::unique_ptr<tally_error, decltype(&tally_error_free)>;
}

/** A set of counters on the calling thread. It can be moved, but not copied. */
class Counters
{
public:
	/** Holds no counters until open() succeeds. */
	Counters() noexcept = default;

	/** Throws Error. Without exceptions it prints that and aborts, so use open() there. */
	explicit Counters(const std::string &events, uint64_t flags = 0)
	{
		const detail::OwnedError error = open(events, flags);
		if (!error)
			return;
#ifdef __cpp_exceptions
		throw Error(*error);
#else
		std::fprintf(stderr, "perftally: %s\n", Error(*error).what());
		std::abort();
#endif
	}

	/** Gives the error, or null. @flags are of enum tally_flag. */
	TALLY_MUST_CHECK detail::OwnedError open(const std::string &events, uint64_t flags = 0)
	{
		const tally_options options = { sizeof(options), flags };
		tally_counters *opened = nullptr;
		counters_.reset();
		detail::OwnedError error(
			tally_counters_open_with(events.c_str(), &options, &opened),
			tally_error_free);
		counters_.reset(opened);
		return error;
	}

	tally_counters *get() const noexcept
	{
		return counters_.get();
	}

	size_t size() const noexcept
	{
		return tally_counters_size(get());
	}

	/** The fast way. @values has room for size(). */
	tally_status read(uint64_t *values) const noexcept
	{
		return tally_counters_read(get(), values);
	}

	/** The same for @count values. If that is too few, none is given. */
	tally_status read(uint64_t *values, size_t count) const noexcept
	{
		return tally_counters_read_n(get(), values, count);
	}

	/** With names and statuses, which live as long as the counters. */
	std::vector<Value> values() const
	{
		std::vector<Value> values(size());
		tally_counters_explain(get(), values.data(), sizeof(Value));
		return values;
	}

	void start() noexcept
	{
		tally_counters_start(get());
	}

	void stop() noexcept
	{
		tally_counters_stop(get());
	}

	void pause() noexcept
	{
		tally_counters_pause(get());
	}

	void resume() noexcept
	{
		tally_counters_resume(get());
	}

	/** Counts a call of @work; with TALLY_PASSES, a call for each pass. */
	template <class Work> std::vector<Value> measure(Work &&work)
	{
		/* An exception may have left the last loop unfinished. */
		stop();
		tally_counters *const counters = get();
		while (tally_counters_next_pass(counters))
			work();
		return values();
	}

private:
	struct Close {
		void operator()(tally_counters *counters) const noexcept
		{
			tally_counters_close(counters);
		}
	};
	std::unique_ptr<tally_counters, Close> counters_;
};

namespace detail
{
template <class Subject, void (*enter)(Subject), void (*leave)(Subject)> class Scope
{
public:
	explicit Scope(Subject subject) noexcept : subject_(subject)
	{
		enter(subject_);
	}

	~Scope()
	{
		leave(subject_);
	}

	Scope(const Scope &) = delete;
	Scope &operator=(const Scope &) = delete;

private:
	Subject subject_;
};
} // namespace detail

/** Counts to the end of the scope, on counters that are paused or stopped. */
struct Counting : detail::Scope<tally_counters *, tally_counters_resume, tally_counters_pause> {
	explicit Counting(Counters &counters) noexcept : Scope(counters.get())
	{
	}
};

/** Leaves the rest of the scope out. */
struct Paused : detail::Scope<tally_counters *, tally_counters_pause, tally_counters_resume> {
	explicit Paused(Counters &counters) noexcept : Scope(counters.get())
	{
	}
};

/** A named region to the end of the scope. @name must last as long. */
class Region
{
public:
	explicit Region(const char *name) noexcept : name_(name)
	{
		tally_region_begin(name_);
	}

	~Region()
	{
		tally_region_end(name_);
	}

	Region(const Region &) = delete;
	Region &operator=(const Region &) = delete;

private:
	const char *name_;
};

} // namespace tally

#define TALLY_JOIN_(a, b) a##b
#define TALLY_REGION_AT_(name, line) const ::tally::Region TALLY_JOIN_(tally_region_, line)(name)

/** A Region that needs no variable. */
#define TALLY_REGION(name) TALLY_REGION_AT_(name, __LINE__)

#endif
