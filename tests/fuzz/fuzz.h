/* What the fuzzing targets share. tests/fuzz/run builds and runs them. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"
#include "count/metrics/set.h"

/* The bytes are followed by a NUL, so they are a text too. */
struct input_bytes {
	char *text;
	size_t size;
};

/* clang-format off */
#define TARGETS(X) \
	X(events) X(events_hybrid) X(events_arm) X(cpus) X(formulas) X(imports) X(catalog) \
	X(perfdata) X(kernels) X(names) X(jit) X(journal) X(folders) X(baselines) X(merge) \
	X(gotable) X(packages)
/* clang-format on */

/* To refuse the input is right. To crash, leak, hang or break an EXPECT is not. */
#define DECLARE_TARGET(name) FALLIBLE fuzz_##name(struct input_bytes input);
TARGETS(DECLARE_TARGET)

#define EXPECT(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Reads all of @text, which may be NULL, so that the sanitizer sees where it ends. */
void fuzz_touch(const char *text);

/* For an error after which a target goes on. */
void fuzz_forgive(struct tally_error *error);

/* The current folder is a scratch one. Writes a file there, and gives @name. */
const char *fuzz_file(const char *name, struct input_bytes input);

/*
 * Makes @input the only contents of the folder "in", and gives that. A line "\fNAME" starts another
 * file; what comes before any is @first_name's.
 */
const char *fuzz_folder(const char *first_name, struct input_bytes input);

/* Takes the first line off @input. */
char *fuzz_line(struct input_bytes *input);

/* Adds as many of @set's book's metrics as are accepted, up to a few. */
void fuzz_choose_metrics(struct metric_set *set);
