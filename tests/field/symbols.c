/* Counts words in a table that is searched from its start. */
#include <stdio.h>
#include <string.h>

enum {
	KINDS = 3000,
	WORDS = 40000
};

static char names[KINDS][24];
static int counts[KINDS], known;

static int find(const char *name)
{
	for (int i = 0; i < known; i++)		 /* CAUSE */
		if (strcmp(names[i], name) == 0) /* CAUSE */
			return i;
	snprintf(names[known], sizeof(names[known]), "%s", name);
	return known++;
}

int main(void)
{
	for (int i = 0; i < WORDS; i++) {
		char word[24];
		snprintf(word, sizeof(word), "identifier_%d", i * 31 % KINDS);
		counts[find(word)]++;
	}
	printf("%d words, the first %d times\n", known, counts[0]);
	return 0;
}
