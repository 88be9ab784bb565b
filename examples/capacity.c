/* How many counters are free, and who has the rest. */
#include <stdio.h>
#include <stdlib.h>

#include <perftally.h>

int main(void)
{
	struct tally_pmus *pmus = NULL;
	struct tally_holders *holders = NULL;
	struct tally_error *error = tally_pmus_measure(&pmus);
	if (!error)
		error = tally_holders_find(&holders);
	if (error) {
		fprintf(stderr, "%s\n", error->cause);
		tally_error_free(error);
		tally_pmus_free(pmus);
		return EXIT_FAILURE;
	}

	if (!pmus->first)
		puts("no counters");
	for (const struct tally_pmu *pmu = pmus->first; pmu; pmu = pmu->next) {
		if (pmu->status == TALLY_EXACT)
			printf("%s: %u of %u counters free\n", pmu->name, pmu->free, pmu->general);
		else
			printf("%s: counters unknown: %s\n", pmu->name, pmu->cause);
	}
	for (const struct tally_holder *holder = holders->first; holder; holder = holder->next)
		if (holder->competing)
			printf("%s (pid %d) wants %zu, such as %s\n", holder->name, holder->pid,
			       holder->competing, holder->events[0]);
	tally_holders_free(holders);
	tally_pmus_free(pmus);
	return EXIT_SUCCESS;
}
