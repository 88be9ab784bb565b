#include "host/storage/claims.h"

#include <fcntl.h>
#include <paths.h>
#include <pthread.h>
#include <stdio.h>

#include "base/text.h"
#include "host/files.h"
#include "host/storage/place.h"

#define QUOTES "'\""
#define WORD_ENDS " \t\n;|&<>()`=,@" QUOTES

/* The time tells a file from a later one that has been given its number. */
struct input {
	dev_t device;
	ino_t inode;
	struct timespec modified;
};

struct output_claim {
	struct output_claim *next;
	const char *name, *kind;
	enum claim_use use;
	struct stat folder, earlier; /* the second is zeroed if there is no such file yet */
	char entry[NAME_MAX + 1];    /* in the folder */
};

static struct arena arena;
static VEC(struct input) inputs;
static bool started, out_of_memory;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of the inputs */
static struct output_claim *outputs;			 /* which only the main thread uses */

static bool is_input(const struct stat *file)
{
	VEC_EACH(input, &inputs)
		if (input->inode == file->st_ino && input->device == file->st_dev &&
		    input->modified.tv_sec == file->st_mtim.tv_sec &&
		    input->modified.tv_nsec == file->st_mtim.tv_nsec)
			return true;
	return false;
}

void claims_start(void)
{
	struct stat file;
	started = true;
	if (fstat(STDIN_FILENO, &file) == 0)
		claim_open_input(&file);
}

void claim_open_input(const struct stat *file)
{
	if (!started || !S_ISREG(file->st_mode))
		return;
	pthread_mutex_lock(&lock);
	struct input input = { file->st_dev, file->st_ino, file->st_mtim };
	out_of_memory |= !is_input(file) && !VEC_PUSH(&arena, &inputs, input);
	pthread_mutex_unlock(&lock);
}

void claim_input(const char *path)
{
	struct stat file;
	if (started && path && stat(path, &file) == 0)
		claim_open_input(&file);
}

struct tally_error *claim_output(const struct place *place, const char *name, const char *kind,
				 enum claim_use use)
{
	struct output_claim claim = { outputs, name, kind, use };
	if (!started || place->is_descriptor ||
	    (place_stat(place, &claim.earlier) && !S_ISREG(claim.earlier.st_mode)))
		return NULL;
	if (fstatat(place->folder, "", &claim.folder, AT_EMPTY_PATH))
		return error_system(errno, "cannot write to %s", name);
	memcpy(claim.entry, place->name, sizeof(claim.entry));
	for (const struct output_claim *other = outputs; other; other = other->next)
		if (stat_is_same(&other->folder, &claim.folder) &&
		    text_equal(other->entry, claim.entry))
			return error_advise(
				error_new(TALLY_ERROR_INVALID,
					  "two outputs would go to %.200s, and one would be lost",
					  name),
				"give each its own name");
	struct output_claim *kept = malloc(sizeof(*kept));
	TRY_ALLOC(kept);
	*kept = claim;
	outputs = kept;
	return NULL;
}

void claim_release_output(const char *name)
{
	struct output_claim **link = &outputs;
	while (*link && (*link)->name != name)
		link = &(*link)->next;
	struct output_claim *released = *link;
	if (released)
		*link = released->next;
	free(released);
}

struct tally_error *claims_check_file(const struct stat *file, const char *name, const char *kind)
{
	if (!started)
		return NULL;
	pthread_mutex_lock(&lock);
	bool claimed = is_input(file), all_known = !out_of_memory;
	pthread_mutex_unlock(&lock);
	TRY_ALLOC(all_known);
	if (!claimed)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_INVALID,
				      "%.200s is an input of this run, which the %s would replace",
				      name, kind),
			    "give the %s another name", kind);
}

struct tally_error *claims_check(void)
{
	for (const struct output_claim *output = outputs; output; output = output->next)
		if (output->use != CLAIM_UPDATES)
			TRY(claims_check_file(&output->earlier, output->name, output->kind));
	return NULL;
}

/* A file, and its own name, by which a shell may find it in PATH. */
struct sought {
	const struct stat *file;
	const char *name;
};

static bool leads_to(const char *path, const struct stat *file)
{
	struct stat found;
	return stat(path, &found) == 0 && stat_is_same(&found, file);
}

/* Whether the first program called @name in PATH is @file. */
static bool is_in_path(const char *name, const struct stat *file)
{
	const char *folder = getenv("PATH") ?: _PATH_DEFPATH;
	for (const char *end = ":"; *end; folder = end + 1) {
		char path[PATH_MAX];
		struct stat found;
		end = strchrnul(folder, ':');
		int length = (int)(end - folder);
		snprintf(path, sizeof(path), "%.*s/%s", length ?: 1, length ? folder : ".", name);
		if (stat(path, &found) == 0 && !S_ISDIR(found.st_mode) &&
		    faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0)
			return stat_is_same(&found, file);
	}
	return false;
}

static bool names(const char *text, size_t length, struct sought sought)
{
	char word[PATH_MAX];
	if (!length || length >= sizeof(word))
		return false;
	memcpy(word, text, length);
	word[length] = '\0';
	return leads_to(word, sought.file) ||
	       (text_equal(word, sought.name) && is_in_path(sought.name, sought.file));
}

/* A name may have blanks: it is then all of the argument, all after a '=', or in quotes. */
static bool argument_mentions(const char *argument, struct sought sought)
{
	const char *value = strchr(argument, '=');
	if (value && names(value + 1, strlen(value + 1), sought))
		return true;
	if (strpbrk(argument, WORD_ENDS) && names(argument, strlen(argument), sought))
		return true;
	for (const char *at = argument; *at;) {
		size_t length = strcspn(at, WORD_ENDS);
		if (strchr(QUOTES, *at)
			    ? names(at + 1, (size_t)(strchrnul(at + 1, *at) - at - 1), sought)
			    : names(at, length, sought))
			return true;
		at += length ?: 1;
	}
	return false;
}

/* What a program does with a file that its command line names, we cannot know. */
static bool command_mentions(char *const *argv, struct sought sought)
{
	/* A program's bare name is looked for in PATH, and what is found there is claimed. */
	if (*argv && !strpbrk(*argv, "/" WORD_ENDS))
		argv++;
	for (; *argv; argv++)
		if (argument_mentions(*argv, sought))
			return true;
	return false;
}

struct tally_error *claims_check_mention(char *const *argv, const struct stat *file,
					 const char *name, const char *kind)
{
	TRY(claims_check_file(file, name, kind));
	if (!file->st_size || !command_mentions(argv, (struct sought){ file, basename(name) }))
		return NULL;
	return error_advise(error_new(TALLY_ERROR_INVALID,
				      "the command names %.200s, so it is an input of this run, "
				      "which the %s would replace",
				      name, kind),
			    "give the %s another name; or, if the command does not need that file, "
			    "remove it first",
			    kind);
}

/* As the second of two calls of `stat -o status -- git status` finds it. */
static bool is_earlier_report(const struct output_claim *output)
{
	static const char beginnings[][24] = {
		"{\n  \"schema\": ", "{\"schema\":",	   "Counts for",
		"# started on ",     "{\n  \"results\": ",
	};
	char start[sizeof(*beginnings)];
	if (!output->earlier.st_size || !host_read(NULL, start, sizeof(start), "%s", output->name))
		return false;
	for (size_t i = 0; i < COUNT_OF(beginnings); i++)
		if (text_after(start, beginnings[i]))
			return true;
	return false;
}

static struct tally_error *check_mentions(char *const *argv, enum claim_use use)
{
	for (const struct output_claim *output = outputs; output; output = output->next)
		if (output->use == use && !is_earlier_report(output))
			TRY(claims_check_mention(argv, &output->earlier, output->name,
						 output->kind));
	return NULL;
}

struct tally_error *claims_check_command(char *const *argv)
{
	return check_mentions(argv, CLAIM_REPLACES) ?: check_mentions(argv, CLAIM_CAPTURES);
}

struct tally_error *claims_check_hook(char *const *argv)
{
	return check_mentions(argv, CLAIM_REPLACES);
}

bool host_same_file(const char *path, const char *other)
{
	struct stat file;
	return path && other && stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
	       leads_to(other, &file);
}
