/* A finding: something in a profile that is worth looking into. */
#pragma once

#include "tools/profile/saved.h"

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
};

typedef VEC(struct lead) lead_vec;
