/*
 * Answers questions about src/base/stats, one a line, so that a test can hold them against SciPy's:
 *
 *   normal TAIL | student TAIL FREEDOM | ranks TAIL COUNT
 *   shift RISK VALUE... | welch RISK COUNT_OF_A VALUE...
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/stats/maths.h"
#include "base/stats/shift.h"
#include "base/text.h"
#include "base/vec.h"

static void print_shift(struct shift shift)
{
	printf("%.17g %.17g %.17g\n", shift.estimate, shift.low, shift.high);
}

int main(void)
{
	static char line[64 * 1024];
	static double numbers[1024];
	struct maths maths;
	if (maths_load(&maths))
		return 1;
	while (fgets(line, sizeof(line), stdin)) {
		size_t count = 0;
		for (char *at = strchrnul(line, ' '); *at == ' ' && count < COUNT_OF(numbers);)
			numbers[count++] = strtod(at, &at);
		size_t whole = numbers[1] > 0 ? (size_t)numbers[1] : 0;
		if (text_after(line, "normal "))
			printf("%.17g\n", normal_quantile(&maths, numbers[0]));
		else if (text_after(line, "student "))
			printf("%.17g\n", student_quantile(&maths, numbers[0], (unsigned)whole));
		else if (text_after(line, "ranks "))
			printf("%.17g\n", signed_rank_limit(&maths, whole, numbers[0]));
		else if (text_after(line, "shift "))
			print_shift(shift_of(&maths, numbers + 1, count - 1, numbers[0], 0));
		else if (text_after(line, "welch "))
			print_shift(shift_unpaired(&maths, numbers + 2, whole, numbers + 2 + whole,
						   count - 2 - whole, numbers[0], 0));
		else
			return 1;
		fflush(stdout);
	}
	return 0;
}
