/* perftally: hardware counters you can trust. */
#ifndef PERFTALLY_H
#define PERFTALLY_H

#ifdef __cplusplus
extern "C" {
#endif

#define TALLY_API __attribute__((visibility("default")))
#define TALLY_MUST_CHECK __attribute__((warn_unused_result))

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

#ifdef __cplusplus
}
#endif

#endif
