/* libFuzzer's entry points. All targets are in one program, and --target=NAME chooses. */
#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "host/storage/output.h"
#include "host/storage/storage.h"

#define FOLDER "in"

enum {
	MOST_FILES = 32,
	MOST_CHOSEN = 12,
};

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct tally_error *(*target)(struct input_bytes input);

void fuzz_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
	abort();
}

void fuzz_touch(const char *text)
{
	EXPECT(!text || strlen(text) < INT32_MAX);
}

void fuzz_forgive(struct tally_error *error)
{
	if (!error)
		return;
	if (getenv("FUZZ_SHOW_ERRORS"))
		fprintf(stderr, "refused: %s\n", error->cause);
	EXPECT(*error->cause);
	/* No input of this size needs much. */
	EXPECT(error->code != TALLY_ERROR_MEMORY);
	fuzz_touch(error->remedy);
	tally_error_free(error);
}

const char *fuzz_file(const char *name, struct input_bytes input)
{
	AUTO_CLOSE int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	EXPECT(fd >= 0 && host_write_all(fd, input.text, input.size));
	return name;
}

char *fuzz_line(struct input_bytes *input)
{
	char *line = input->text, *end = memchr(line, '\n', input->size);
	size_t taken = end ? (size_t)(end + 1 - line) : input->size;
	if (end)
		*end = '\0';
	*input = (struct input_bytes){ line + taken, input->size - taken };
	return line;
}

static int remove_below(const char *path, const struct stat *file, int kind, struct FTW *place)
{
	(void)file, (void)kind;
	return place->level ? remove(path) : 0;
}

/* A name that leads out of the folder, or clashes with another, makes no file. */
static void put_in_folder(const char *name, struct input_bytes contents)
{
	char path[96];
	if (strstr(name, "..") ||
	    snprintf(path, sizeof(path), FOLDER "/%s", name) >= (int)sizeof(path))
		return;
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	EXPECT(fd < 0 || host_write_all(fd, contents.text, contents.size));
}

const char *fuzz_folder(const char *first_name, struct input_bytes input)
{
	mkdir(FOLDER, 0700);
	EXPECT(nftw(FOLDER, remove_below, 8, FTW_DEPTH | FTW_PHYS) == 0);
	const char *name = first_name;
	for (int files = 0; files < MOST_FILES; files++) {
		char *next = memchr(input.text, '\f', input.size);
		size_t size = next ? (size_t)(next - input.text) : input.size;
		if (size || files)
			put_in_folder(name, (struct input_bytes){ input.text, size });
		if (!next)
			break;
		input = (struct input_bytes){ next + 1, input.size - size - 1 };
		name = fuzz_line(&input);
	}
	return FOLDER;
}

void fuzz_choose_metrics(struct metric_set *set)
{
	const metric_vec *metrics = &set->book->metrics;
	for (size_t i = 0, index; i < metrics->count && i < MOST_CHOSEN; i++)
		fuzz_forgive(metric_set_add(set, metrics->items[i], &index));
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
bool __real_host_map(const char *path, struct mapping *mapping);
void __real_host_unmap(struct mapping *mapping);
bool __wrap_host_map(const char *path, struct mapping *mapping);
void __wrap_host_unmap(struct mapping *mapping);

/* A copy on the heap, since the sanitizer does not see a read past the end of a mapped file. */
bool __wrap_host_map(const char *path, struct mapping *mapping)
{
	AUTO(__real_host_unmap) struct mapping file = { 0 };
	*mapping = file;
	if (!__real_host_map(path, &file))
		return false;
	if (file.size) {
		char *copy = malloc(file.size);
		EXPECT(copy);
		*mapping = (struct mapping){ memcpy(copy, file.bytes, file.size), file.size };
	}
	return true;
}

void __wrap_host_unmap(struct mapping *mapping)
{
	if (mapping->size)
		free((void *)mapping->bytes);
	*mapping = (struct mapping){ 0 };
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	const char *wanted = *argc > 1 ? text_after((*argv)[1], "--target=") : NULL;
#define CHOOSE(name) target = text_equal(wanted, #name) ? fuzz_##name : target;
	TARGETS(CHOOSE)
	const char *scratch = getenv("FUZZ_SCRATCH");
	if (!target || !scratch || chdir(scratch)) {
		fputs("tests/fuzz/run starts this program\n", stderr);
		exit(2);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO_FREE char *text = calloc(size + 1, 1);
	EXPECT(text);
	memcpy(text, bytes, size);
	fuzz_forgive(target((struct input_bytes){ text, size }));
	return 0;
}
