#include "host/storage/mentions.h"

#include <fcntl.h>
#include <limits.h>
#include <paths.h>
#include <stdio.h>

#include "base/text.h"

#define QUOTES "'\""
#define WORD_ENDS " \t\n;|&<>()`=,@" QUOTES

struct sought {
	const struct stat *file;
	const char *name;
};

static bool leads_to(const char *path, const struct stat *file)
{
	struct stat found;
	return stat(path, &found) == 0 && found.st_dev == file->st_dev &&
	       found.st_ino == file->st_ino;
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
			return leads_to(path, file);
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

bool command_mentions(char *const *argv, const struct stat *file, const char *name)
{
	/* A program's bare name is looked for in PATH, and what is found there is claimed. */
	if (*argv && !strpbrk(*argv, "/" WORD_ENDS))
		argv++;
	for (; *argv; argv++)
		if (argument_mentions(*argv, (struct sought){ file, name }))
			return true;
	return false;
}
