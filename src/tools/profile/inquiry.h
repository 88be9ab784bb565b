/* Findings, which are what in a profile is worth looking into, and what their rules share. */
#pragma once

#include "tools/profile/budget.h"

enum {
	FEW_SAMPLES = 100, /* below this, no finding that rests on samples is firm */
};

struct lead {
	const char *kind; /* for scripts, as "lock-contention" */
	const char *title, *advice;
	struct reading share; /* of the run's time that is at stake, in percent */
	struct spot spot;     /* its function is NULL if the place is not known */
	figure_vec evidence;  /* each name is a phrase */
	const char *doubt;    /* NULL if the finding is firm */
	bool about_machine;   /* and not the program: it comes last */
	const char *host;     /* the function in which that of .spot is inlined; may be NULL */
	const char *callee;   /* what the line calls; or NULL */
	const char
		*command; /* of the process that most of it is in, if there are several; or NULL */
};

typedef VEC(struct lead) lead_vec;

struct inquiry {
	const struct saved_profile *saved;
	struct arena *arena;
	struct budget budget;
	lead_vec leads;
	bool out_of_memory;
};

/* Never NULL. */
PRINTF_LIKE(2, 3) const char *inquiry_printf(struct inquiry *inquiry, const char *format, ...);

/* The function, with its file and line if those are known. */
const char *inquiry_place(struct inquiry *inquiry, const struct spot *spot);

/* Frees @error, which can only be a lack of memory. True if there was none. */
bool inquiry_take(struct inquiry *inquiry, struct tally_error *error);

/* Who is responsible for some stacks. */
struct blame {
	struct spot spot;
	const struct stack_frame *function; /* NULL if no stack passed */
	const char *callee;	    /* what that function called in a third of them, or NULL */
	double share, callee_share; /* of all the samples, from 0 to 1 */
	const char *doubt;	    /* if more than a few of its stacks are cut; or NULL */
	const char *host;	    /* the function, or one that it is inlined in */
	const struct stack_frame *line, *callee_frame; /* behind .spot and .callee */
	bool really_calls; /* the callee is more than a few inlined instructions */
};

struct blame inquiry_blame(struct inquiry *inquiry, const struct saved_samples *sampling,
			   const struct stack_filter *filter);

/* The user's line in another function that leads to most of those stacks. Only the first two and
 * .share are set. */
struct blame inquiry_blame_caller(struct inquiry *inquiry, const struct saved_samples *sampling,
				  const struct stack_filter *filter);

/* For a finding of which @cut, out of @all, rests on stacks that are not whole. NULL if that is
 * little. */
const char *inquiry_cut_doubt(struct inquiry *inquiry, double cut, double all);

/* @share, from 0 to 1, of the samples: in percent, with its interval. */
struct reading sampled_share(const struct saved_samples *sampling, double share);
struct reading estimate(double value);

/* What a share of the samples of time, and a share of CPU time beyond it, are of the run. */
struct reading inquiry_stake(const struct inquiry *inquiry, double sampled, double inferred);

/* What some nanoseconds of the sampled run are of it. */
struct reading share_of_run(const struct inquiry *inquiry, double time);

/* Whether that share of the samples of time is more than a few. */
bool inquiry_has_samples(const struct inquiry *inquiry, double share);
const char *inquiry_sample_doubt(struct inquiry *inquiry);

/* These add nothing for a figure without a value. */
void lead_cite(struct inquiry *inquiry, struct lead *lead, const char *what, struct reading reading,
	       const char *unit);
void lead_cite_count(struct inquiry *inquiry, struct lead *lead, const char *what,
		     const char *event);

void inquiry_add(struct inquiry *inquiry, struct lead lead);

/* Removes the finding that @lead's function is hot, takes its evidence, and gives its share. */
double lead_absorb(struct inquiry *inquiry, struct lead *lead);

/*
 * Removes the findings that a function is hot, allocates, calls the kernel or waits, if a good part
 * of that is in the @cause's stacks, which weigh nanoseconds. Gives the sum of their shares.
 */
double take_over(struct inquiry *inquiry, const struct saved_samples *cause);
