/* perftally: hardware counters you can trust. */
#ifndef PERFTALLY_H
#define PERFTALLY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TALLY_API __attribute__((visibility("default")))
#define TALLY_MUST_CHECK __attribute__((warn_unused_result))

/** Rises whenever calls are added; none is ever changed. The first release had no number. */
#define TALLY_API_VERSION 2

/** That of the library which the program runs with. */
TALLY_API int tally_api_version(void);

/** What a value is worth, from best to worst. The last three have no value. */
enum tally_status {
	TALLY_EXACT,	   /**< counted for the whole run, and verified to have been */
	TALLY_ESTIMATED,   /**< extrapolated from a part of the run */
	TALLY_SIMULATED,   /**< from a simulator, not from hardware */
	TALLY_PARTIAL,	   /**< counting was cut short: a lower bound */
	TALLY_NOT_COUNTED, /**< never had a counter */
	TALLY_UNSUPPORTED, /**< this machine has no such event */
	TALLY_DENIED,	   /**< this user may not count it */
};

/** The status as reports spell it, such as "not-counted". The string is static. */
TALLY_API const char *tally_status_name(enum tally_status status);

enum tally_error_code {
	TALLY_ERROR_MEMORY = 1,
	TALLY_ERROR_INVALID,	 /**< a wrong call, or a name that cannot be understood */
	TALLY_ERROR_UNSUPPORTED, /**< this machine cannot do it */
	TALLY_ERROR_DENIED,	 /**< this user may not do it */
	TALLY_ERROR_LIMIT,	 /**< too few counters or descriptors, or past a stated limit */
	TALLY_ERROR_SYSTEM,	 /**< a system call failed */
};

/** Fallible calls return NULL on success, or one of these for tally_error_free(). */
struct tally_error {
	enum tally_error_code code;
	int system_error;   /**< the errno behind it, or 0 */
	const char *cause;  /**< may span lines */
	const char *remedy; /**< NULL when none is known */
};

/** Accepts NULL. */
TALLY_API void tally_error_free(struct tally_error *error);

/*
 * Counters: tally_counters_open(3).
 *
 * Any threads may read one set at the same time. The calls that start, stop, pause, resume or close
 * it must have it to themselves. Calls on different sets are independent.
 */

struct tally_counters;

/** Stands in for the value of an event whose status has none. */
#define TALLY_NO_VALUE UINT64_MAX

enum tally_flag {
	TALLY_STOPPED = 1 << 0,		  /**< do not start counting yet */
	TALLY_LATER_THREADS = 1 << 1,	  /**< add the threads that this one starts from now on */
	TALLY_SUBTRACT_OVERHEAD = 1 << 2, /**< take off what starting, pausing and the rest add */
	TALLY_PASSES = 1 << 3,	    /**< no rotation: tally_counters_next_pass() gives the turns */
	TALLY_REQUIRE_ALL = 1 << 4, /**< fail unless every event can be counted as it is named */
	TALLY_PIN = 1 << 5,	    /**< always take counters from holders that are not pinned */
	TALLY_NO_PIN = 1 << 6,	    /**< never do that */
	TALLY_NO_DIRECT_READS = 1 << 7, /**< read through the kernel, never from the registers */
};

/** Zero it, and set @size: later versions add fields, whose default is 0. */
struct tally_options {
	size_t size;	/**< sizeof(struct tally_options) */
	uint64_t flags; /**< of enum tally_flag */
};

/**
 * Starts counting @events, named as for `perftally stat -e`, in the calling thread. An event that
 * cannot be counted here is no error: its status says so.
 */
TALLY_API TALLY_MUST_CHECK struct tally_error *tally_counters_open(const char *events,
								   struct tally_counters **out);

/** The same with @options, which may be NULL. */
TALLY_API TALLY_MUST_CHECK struct tally_error *
tally_counters_open_with(const char *events, const struct tally_options *options,
			 struct tally_counters **out);

/** Accepts NULL. */
TALLY_API void tally_counters_close(struct tally_counters *counters);

/** The number of values: one for each event, and for each match of a wildcard. */
TALLY_API size_t tally_counters_size(const struct tally_counters *counters);

/** Gives the counts since the open or the last start, in the order asked, and their worst status.
 */
TALLY_API enum tally_status tally_counters_read(struct tally_counters *counters, uint64_t *values);

/**
 * The same for an array of @count values. If that is too few, as a wildcard can make it on another
 * machine, all are TALLY_NO_VALUE and the status is TALLY_NOT_COUNTED.
 */
TALLY_API enum tally_status tally_counters_read_n(struct tally_counters *counters, uint64_t *values,
						  size_t count);

/** One value, with all that is known of it. The texts live as long as the counters. */
struct tally_value {
	const char *event; /**< as counted: with ":u" added if @user_only */
	const char *unit;  /**< such as "ns"; "" for a plain count */
	uint64_t value;
	uint64_t overhead; /**< what one tally_counters_read() adds to the next one's value */
	double coverage;   /**< the share of the time that it was counted, from 0 to 1 */
	enum tally_status status;
	int user_only;	    /**< it was narrowed to user mode, for lack of permission */
	const char *cause;  /**< why it is not exact, or is narrowed; otherwise NULL */
	const char *remedy; /**< NULL when none is known */
};

/** A slower tally_counters_read(). @size is sizeof(*values). */
TALLY_API enum tally_status tally_counters_explain(struct tally_counters *counters,
						   struct tally_value *values, size_t size);

/** Counts from zero. */
TALLY_API void tally_counters_start(struct tally_counters *counters);

/** Leaves out all up to the next resume. Costs one read, and keeps the hardware. */
TALLY_API void tally_counters_pause(struct tally_counters *counters);

/** Pauses, and lets others have the hardware. */
TALLY_API void tally_counters_stop(struct tally_counters *counters);

/** Counts on after a pause or a stop. */
TALLY_API void tally_counters_resume(struct tally_counters *counters);

/**
 * For `while (tally_counters_next_pass(counters)) work();`, which counts from zero and ends
 * stopped. With TALLY_PASSES the loop runs once a pass, and every value can be exact; otherwise
 * once.
 */
TALLY_API int tally_counters_next_pass(struct tally_counters *counters);

/** Into how many sets that fit the free counters the events were divided. */
TALLY_API size_t tally_counters_passes(const struct tally_counters *counters);

/** Whether the counted thread reads all its hardware events from the registers. */
TALLY_API int tally_counters_are_direct(const struct tally_counters *counters);

/*
 * Regions: tally_region_begin(3).
 *
 * They nest, and each thread has its own. They are measured under `perftally stat --regions`, or
 * when PERFTALLY_REGIONS names events. Mistakes are told in the report.
 */

/** These three are for the inline functions below, and for bindings to other languages. */
TALLY_API extern int tally_regions_wanted;
TALLY_API void tally_region_enter(const char *name);
TALLY_API void tally_region_leave(const char *name);

/** @name is copied. */
static inline void tally_region_begin(const char *name)
{
	if (__builtin_expect(__atomic_load_n(&tally_regions_wanted, __ATOMIC_RELAXED), 0))
		tally_region_enter(name);
}

/** @name is that of the thread's innermost open region. */
static inline void tally_region_end(const char *name)
{
	if (__builtin_expect(__atomic_load_n(&tally_regions_wanted, __ATOMIC_RELAXED), 0))
		tally_region_leave(name);
}

/* Capacity and holders: tally_pmus_measure(3). Later versions add fields to these structs. */

struct tally_pmu {
	const struct tally_pmu *next;
	const char *name;
	const char *cpus;	  /**< a list, such as "0-3,8" */
	int core;		  /**< its counters are those of a kind of CPU core */
	enum tally_status status; /**< the numbers are 0 unless it is TALLY_EXACT */
	const char *cause;	  /**< why it is not; otherwise NULL */
	unsigned general, fixed;
	/** General counters, on the CPU that has the fewest. */
	unsigned free, free_if_pinned;
};

struct tally_pmus {
	const struct tally_pmu *first; /**< NULL on a machine without counters */
};

/** Measures them by trial, as `perftally counters` does. */
TALLY_API TALLY_MUST_CHECK struct tally_error *tally_pmus_measure(struct tally_pmus **out);
TALLY_API void tally_pmus_free(struct tally_pmus *pmus); /**< accepts NULL */

struct tally_holder {
	const struct tally_holder *next;
	int pid;		   /**< 0 for anything but a process, such as the watchdog */
	const char *name;	   /**< the process's, or what else it is */
	const char *const *events; /**< ends with NULL; "?" is one that cannot be looked into */
	size_t competing;   /**< how many of them may have a hardware counter, or wait for one */
	const char *remedy; /**< how to get its counters, or NULL */
};

struct tally_holders {
	const struct tally_holder *first;
	const char *blind_spot; /**< why holders or details may be missing, or NULL */
};

/** Finds who else has perf events open, as `perftally holders` does. */
TALLY_API TALLY_MUST_CHECK struct tally_error *tally_holders_find(struct tally_holders **out);
TALLY_API void tally_holders_free(struct tally_holders *holders); /**< accepts NULL */

#ifdef __cplusplus
}
#endif

#endif
