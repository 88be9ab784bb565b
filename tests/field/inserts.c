/* Builds an SQL script of parts; slow because strcat rescans the whole script for each line. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	PARTS = 8000,
	STORES = 28,
	LINE_SIZE = 128
};

static const char *const names[] = { "hex bolt", "wing nut", "spring washer", "wood screw" };

static int format_part(char *line, int store, int part)
{
	int length = snprintf(line, LINE_SIZE, "INSERT INTO parts VALUES (%d, %d, '%s', %d);\n",
			      store, part, names[part % 4], (part * 37 + store) % 900);
	return length > 0 && length < LINE_SIZE ? 0 : -1;
}

static int write_script(char *script, int store)
{
	char line[LINE_SIZE];
	strcpy(script, "BEGIN;\n");
	for (int part = 0; part < PARTS; part++) {
		if (format_part(line, store, part) != 0)
			return -1;
		strcat(script, line); /* CAUSE */
	}
	strcat(script, "COMMIT;\n");
	return 0;
}

static long count_words(const char *text)
{
	long words = 0;
	for (int inside = 0; *text; text++) {
		int letter = isalpha((unsigned char)*text) != 0;
		words += letter && !inside;
		inside = letter;
	}
	return words;
}

int main(void)
{
	char *script = malloc((size_t)(PARTS + 2) * LINE_SIZE);
	if (!script) {
		perror("malloc");
		return 1;
	}
	long words = 0;
	for (int store = 0; store < STORES; store++) {
		if (write_script(script, store) != 0) {
			fprintf(stderr, "line too long\n");
			free(script);
			return 1;
		}
		words += count_words(script);
	}
	printf("%d scripts, %ld words\n", STORES, words);
	free(script);
	return 0;
}
