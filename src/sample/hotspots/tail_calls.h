/* A function that ends by jumping to another leaves no frame. The call that entered it names it. */
#pragma once

#include "sample/samples/sums.h"

struct tail_call {
	const struct symbol *symbol; /* in the caller's module; NULL if no function is missing */
	uint64_t jump;		     /* by which it left; or 0 if that is not certain */
};

/* What ran between a frame at @caller and the next one in, @callee. Only direct calls tell. */
FALLIBLE tail_call_find(const struct sample_sums *sums, const struct place *caller,
			const struct place *callee, struct tail_call *found);
