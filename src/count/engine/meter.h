/* All the counters of one run: a bank for each site, and the rows that they add up to. */
#pragma once

#include "count/counters/account.h"
#include "count/engine/results.h"
#include "count/tracking/tracker.h"

/* From where results are reckoned. */
enum period {
	PERIOD_RUN,
	PERIOD_INTERVAL,
	PERIODS
};

/* What is known to be wrong with a bank's counts, beyond what their clocks show. */
enum flaw {
	FLAW_OFFLINE = 1 << 0,
	FLAW_HAS_OTHERS = 1 << 1,	   /* they include those of threads that it started */
	FLAW_STARTED_LATE = 1 << 2,	   /* its thread ran before we knew of it */
	FLAW_MAY_MISS = 1 << 3,		   /* threads were born as we attached */
	FLAW_NEW_CPU = 1 << 4,		   /* one that has no bank came online */
	FLAW_SHED = 1 << 5,		   /* a program has shed its events */
	FLAW_LOST_TRACK = 1 << 6,	   /* or may have */
	FLAW_MAY_STRAY = 1 << 7,	   /* a thread may have missed a switch */
	FLAW_SHARED_ID = 1 << 8,	   /* its row may be of several threads */
	FLAW_STARTED_AFTER_DELAY = 1 << 9, /* by far */
};

struct metered_bank {
	struct bank bank;
	size_t row;
	struct tally *mark;    /* the snapshot at the interval's start; NULL stands for zeros */
	struct tally *entered; /* the rotor's: the snapshot that its ledgers have reached */
	uint64_t opened_at, read_at; /* by the meter's clock */
	unsigned flaws[PERIODS];
	int exec_clock; /* see meter_notice_exec(); 0 without one */
	bool closed;	/* its last snapshot stands */
	bool past;	/* closed before this interval */
	bool ending;	/* its thread has gone, perhaps after the last read */
};

struct meter_row {
	struct subject subject;
	struct ledger *ledgers[PERIODS]; /* the rotor's */
};

/* A zeroed meter can be freed. */
struct meter {
	struct arena arena;
	const struct plan *plan;
	VEC(struct metered_bank) banks;
	index_vec survivors; /* of the first @marked banks, those that the last mark left open */
	size_t marked;
	VEC(struct meter_row) rows;
	struct tally *zeros;
	struct tracker *tracker; /* of the threads that the banks count, or NULL */
	enum period life;	 /* that is one run of theirs */
	unsigned flaws;		 /* of all banks, for the rest of that */
	uint64_t births[PERIODS], tracked_faults[PERIODS];
	bool deferring; /* banks are left for meter_open_deferred() */

	/* Its clock runs while all banks count. */
	bool on;
	uint64_t on_since, earlier_time;
	uint64_t read_began, read_ended; /* by that clock */
	uint64_t mark_began, mark_ended;
	int pass; /* that has the counters */
};

/* The banks of this interval, by number; NULL after the last. Some may just have retired. */
static inline struct metered_bank *meter_bank(const struct meter *meter, size_t number)
{
	size_t index = number < meter->survivors.count
			       ? meter->survivors.items[number]
			       : meter->marked + number - meter->survivors.count;
	return index < meter->banks.count ? &meter->banks.items[index] : NULL;
}

/* Its time does not grow with the threads that have come and gone. */
#define METERED_EACH(name, meter)                                                                  \
	for (size_t name##_number = 0, name##_once = 1; name##_once; name##_once = 0)              \
		for (struct metered_bank * name; ((name) = meter_bank(meter, name##_number++));)

static inline const struct subject *meter_subject(const struct meter *meter, size_t bank)
{
	return &meter->rows.items[meter->banks.items[bank].row].subject;
}

/* @subject's texts must outlive the meter. */
FALLIBLE meter_add_row(struct meter *meter, struct subject subject, size_t *row);

/* The bank starts at once if the meter is on. @mode's pass is the meter's. */
FALLIBLE meter_add(struct meter *meter, size_t row, struct site site, struct bank_mode mode);

/*
 * Opens all banks at once, and drops those whose threads have gone. False if one failed otherwise,
 * which a new attempt without deferring will explain.
 */
bool meter_open_deferred(struct meter *meter);

/* A closed bank, shaped like @model, for counts that the caller gets elsewhere. */
FALLIBLE meter_add_copy(struct meter *meter, size_t row, size_t model);

/*
 * Where no tracker can tell whether a program sheds its events: the banks from @first on, which
 * are one thread's, are flagged if it executes any.
 */
FALLIBLE meter_notice_exec(struct meter *meter, size_t first);

void meter_close_bank(struct metered_bank *metered);
void meter_retire_bank(struct metered_bank *metered); /* closes it just after a mark */
void metered_flag(struct metered_bank *metered, unsigned flaws);

/*
 * Starts the banks that are inherited, and pauses them, so that meter_switch() changes nothing in
 * the kernel; see bank_pause(). Those that report each thread's end cannot be paused.
 */
FALLIBLE meter_stand_by(struct meter *meter);

/* Banks that are to start at an exec are left to that, the first time. */
void meter_switch(struct meter *meter, bool on);

/* For the banks that report each thread's end: a thread that was being born may have missed it. */
void meter_repeat_switch(struct meter *meter);
uint64_t meter_clock(const struct meter *meter);
void meter_read(struct meter *meter);

/* After a read, or before a switch: takes in what the tracker has seen. */
FALLIBLE meter_follow_tracker(struct meter *meter);

/* The threads and processes that were born in @period while the meter was on. */
static inline uint64_t meter_births(const struct meter *meter, enum period period)
{
	return meter->births[period];
}

/* Starts a new interval at the last read. */
FALLIBLE meter_mark(struct meter *meter);

/* The snapshot from which @period counts. */
static inline const struct tally *
metered_start(const struct meter *meter, const struct metered_bank *metered, enum period period)
{
	return period == PERIOD_INTERVAL && metered->mark ? metered->mark : meter->zeros;
}

/* The time that has surely passed between that snapshot and the latest. */
uint64_t metered_time_passed(const struct meter *meter, const struct metered_bank *metered,
			     enum period period);

/* The share of the time that was spent on @group's kind of core. */
double meter_share_of_kind(const struct meter *meter, enum period period,
			   const struct group *group);

void meter_free(struct meter *meter);
