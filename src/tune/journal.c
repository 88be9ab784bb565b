#include "tune/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "host/files.h"

/* A line is a path, a tab and the old value. Two bytes of the file serve as locks. */
enum lock {
	LOCK_EDITING,
	LOCK_USERS, /* shared by all who want the changes to stay */
};

/* The lock belongs to the open file, so our guardian has it too. */
static bool lock(int fd, enum lock which, short type, bool wait)
{
	struct flock range = { .l_type = type, .l_start = which, .l_len = 1 };
	return TEMP_FAILURE_RETRY(fcntl(fd, wait ? F_OFD_SETLKW : F_OFD_SETLK, &range)) == 0;
}

static bool write_setting(const char *path, const char *value)
{
	AUTO_CLOSE int fd = host_open(AT_FDCWD, path, O_WRONLY | O_TRUNC);
	return fd >= 0 && dprintf(fd, "%s\n", value) > 0;
}

static char *read_entries(struct arena *arena, int fd)
{
	struct stat file;
	char *text = fstat(fd, &file) ? NULL : arena_array(arena, (size_t)file.st_size + 1, 1);
	return text && pread(fd, text, (size_t)file.st_size, 0) == file.st_size ? text : NULL;
}

/* From the last to the first, since a change can depend on an earlier one. */
static void restore_if_unused(int fd)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	char *text = lock(fd, LOCK_USERS, F_WRLCK, false) ? read_entries(&scratch, fd) : NULL;
	if (!text)
		return;
	for (char *end; (end = strrchr(text, '\n'));) {
		*end = '\0';
		char *newline = strrchr(text, '\n'), *value = newline ? newline + 1 : text,
		     *path = strsep(&value, "\t");
		if (value)
			write_setting(path, value);
	}
	TEMP_FAILURE_RETRY(ftruncate(fd, 0));
}

static void leave(int fd, void *unused)
{
	(void)unused;
	lock(fd, LOCK_EDITING, F_WRLCK, true);
	lock(fd, LOCK_USERS, F_UNLCK, false);
	restore_if_unused(fd);
	lock(fd, LOCK_USERS, F_UNLCK, false);
	lock(fd, LOCK_EDITING, F_UNLCK, false);
}

struct tally_error *journal_open(struct journal *journal)
{
	if (geteuid() != 0)
		return error_advise(error_new(TALLY_ERROR_DENIED,
					      "only root can change the machine's settings"),
				    "run perftally with sudo");
	/* Android has no /run. Only root can make files in either folder. */
	const char *path =
		access("/run", F_OK) == 0 ? "/run/perftally.journal" : "/dev/.perftally.journal";
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
	struct stat file;
	if (fd < 0 || fstat(fd, &file) || !lock(fd, LOCK_EDITING, F_WRLCK, true))
		return error_system(errno, "cannot open the journal %s", path);
	if (file.st_uid != 0 || file.st_mode & (S_IWGRP | S_IWOTH))
		return error_advise(error_new(TALLY_ERROR_DENIED,
					      "others than root can write to the journal %s", path),
				    "remove it");
	restore_if_unused(fd);
	lock(fd, LOCK_USERS, F_RDLCK, true);
	lock(fd, LOCK_EDITING, F_UNLCK, false);
	TRY(guardian_start(&journal->guardian, leave, fd, NULL));
	journal->fd = fd;
	fd = -1; /* NOLINT(clang-analyzer-deadcode.DeadStores): its clean-up reads it. */
	return NULL;
}

void journal_close(struct journal *journal)
{
	if (!journal->guardian.pid)
		return;
	guardian_finish(&journal->guardian);
	/* In case the guardian was killed. */
	leave(journal->fd, NULL);
	close(journal->fd);
}

/* Going backwards ends with the first entry of a path, so later ones do no harm. */
static struct tally_error *record_and_set(int fd, const char *path, const char *value)
{
	char old[HOST_LINE_MAX];
	if (!host_read(old, sizeof(old), "%s", path))
		return error_system(errno, "cannot read %s", path);
	if (strpbrk(path, "\t\n") || strchr(old, '\n'))
		return error_new(TALLY_ERROR_INVALID, "%s is no setting of one line", path);
	if (dprintf(fd, "%s\t%s\n", path, old) < 0)
		return error_system(errno, "cannot write to the journal");
	return write_setting(path, value) ? NULL
					  : error_system(errno, "cannot set %s to %s", path, value);
}

struct tally_error *journal_set(struct journal *journal, const char *path, const char *value)
{
	lock(journal->fd, LOCK_EDITING, F_WRLCK, true);
	struct tally_error *error = record_and_set(journal->fd, path, value);
	lock(journal->fd, LOCK_EDITING, F_UNLCK, false);
	return error;
}
