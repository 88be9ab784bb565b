#include "cli/common/tuning.h"

#include "cli/common/delivery.h"
#include "tools/tune/tune.h"

struct tally_error *tuning_finish(struct tuner *tuner, struct tally_error *error)
{
	AUTO(report_free) struct report afterwards = { 0 };
	struct tally_error *stuck = tuner_finish(tuner);
	tune_note_waiting(&afterwards, &tuner->journal);
	if (afterwards.notes.count && !error)
		delivery_warn(&(struct delivery){ 0 }, &afterwards, true);
	if (error && stuck)
		error_print(TAKE(error));
	return error ?: stuck;
}
