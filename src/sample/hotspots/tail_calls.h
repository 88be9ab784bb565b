/* A function that ends by jumping to another leaves no frame. The call that entered it names it. */
#pragma once

#include "sample/samples/sums.h"

enum {
	TAIL_CALLS_MAX = 4,
};

struct tail_calls {
	struct tail_call {
		const struct symbol *symbol; /* in the caller's module */
		uint64_t jump;		     /* by which it left; or 0 if that is not certain */
	} items[TAIL_CALLS_MAX];
	size_t count;
};

/* What ran between a frame at @caller and the next one in, @callee. Only direct calls tell. */
FALLIBLE tail_calls_find(const struct sample_sums *sums, const struct place *caller,
			 const struct place *callee, struct tail_calls *found);
