/*
 * An entry is a line of fields between tabs. Lines are only added, marked in their first byte, and
 * cut off at the end, so the file makes sense wherever a writer is killed.
 *
 * Byte 0 of the file is locked by whoever edits it, and byte N by owner N for as long as it lives.
 * Such locks belong to the open file, so our guardian has them too.
 */
#include "count/tune/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "host/files.h"

enum field {
	FIELD_STATE,
	FIELD_OWNER,
	FIELD_PID,
	FIELD_SUBJECT,
	FIELD_NAME,
	FIELD_WISH,
	FIELD_PATH,
	FIELD_OLD,
	FIELD_NEW,
	FIELDS
};

enum {
	EDITOR = 0,
};

static bool lock(int fd, uint64_t byte, short type)
{
	struct flock range = { .l_type = type, .l_start = (off_t)byte, .l_len = 1 };
	return TEMP_FAILURE_RETRY(fcntl(fd, byte == EDITOR ? F_OFD_SETLKW : F_OFD_SETLK, &range)) ==
	       0;
}

/* We ourselves never seem to. */
static bool lives(int fd, uint64_t owner)
{
	struct flock range = { .l_type = F_WRLCK, .l_start = (off_t)owner, .l_len = 1 };
	return fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

static struct journal_entry parse_entry(int fd, char *line)
{
	const char *fields[FIELDS];
	bool whole = true;
	for (size_t i = 0; i < FIELDS; i++) {
		whole &= line != NULL;
		fields[i] = strsep(&line, "\t") ?: "";
	}
	struct journal_entry entry = {
		(enum entry_state)fields[FIELD_STATE][0],
		{ fields[FIELD_SUBJECT], fields[FIELD_NAME], fields[FIELD_WISH] },
		{ fields[FIELD_PATH], fields[FIELD_OLD],
		  *fields[FIELD_NEW] ? fields[FIELD_NEW] : NULL },
	};
	entry.damaged = !whole || line || strlen(fields[FIELD_STATE]) != 1 ||
			!strchr("HLD-", (int)entry.state) ||
			!text_to_u64(fields[FIELD_OWNER], 10, &entry.owner) ||
			!text_to_u64(fields[FIELD_PID], 10, &entry.pid) ||
			(*entry.change.path && !knob_is_known(entry.change.path));
	if (entry.damaged || (entry.state == ENTRY_HELD && !lives(fd, entry.owner)))
		entry.state = ENTRY_DUE;
	return entry;
}

/* *@end is where the last line that is still of use ends. Half a line led to no change. */
static struct tally_error *read_entries(struct journal *journal, off_t *end)
{
	struct stat file;
	char *text;
	if (fstat(journal->fd, &file))
		return error_system(errno, "cannot read the journal");
	TRY_ALLOC(ARENA_NEW(&journal->arena, text, (size_t)file.st_size + 1));
	if (pread(journal->fd, text, (size_t)file.st_size, 0) != file.st_size)
		return error_system(errno, "cannot read the journal");
	journal->entries.count = 0;
	*end = 0;
	for (char *line = text, *newline;
	     (newline = memchr(line, '\n', (size_t)(text + file.st_size - line)));
	     line = newline + 1) {
		*newline = '\0';
		struct journal_entry entry = parse_entry(journal->fd, line);
		entry.offset = line - text;
		if (entry.state == ENTRY_UNDONE)
			continue;
		TRY_ALLOC(VEC_PUSH(&journal->arena, &journal->entries, entry));
		*end = newline + 1 - text;
	}
	return NULL;
}

static struct tally_error *mark(struct journal *journal, struct journal_entry *entry,
				enum entry_state state)
{
	entry->state = state;
	return pwrite(journal->fd, &(char){ (char)state }, 1, entry->offset) == 1
		       ? NULL
		       : error_system(errno, "cannot write to the journal");
}

static bool same_file(const struct journal_entry *a, const struct journal_entry *b)
{
	return *a->change.path && text_equal(a->change.path, b->change.path);
}

/* Whoever came later has built on @entry, and must not lose that. */
static const struct journal_entry *
later_user(const struct journal *journal, const struct journal_entry *entry, const char *subject)
{
	for (const struct journal_entry *later = VEC_LAST(&journal->entries); later > entry;
	     later--)
		if ((later->state == ENTRY_HELD || later->state == ENTRY_LASTING) &&
		    (text_equal(later->claim.subject, subject) || same_file(later, entry)))
			return later;
	return NULL;
}

/* A file that was written down because another change disturbs it must wait for that one. */
static bool is_still_disturbed(const struct journal *journal, const struct journal_entry *entry)
{
	for (const struct journal_entry *later = entry + 1;
	     !entry->change.value && later <= VEC_LAST(&journal->entries); later++)
		if (later->state == ENTRY_DUE && later->change.value &&
		    later->owner == entry->owner &&
		    text_equal(later->claim.name, entry->claim.name))
			return true;
	return false;
}

/* Gives 0, or an errno. */
static int put_back(const struct knob_change *change)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	if (!*change->path)
		return 0;
	/* A real change is undone even if it does not show: some take a moment to. */
	bool looks_right = text_equal(knob_read(NULL, &scratch, change->path), change->old);
	if ((looks_right && !change_is_real(change)) || knob_write(change->path, change->old))
		return 0;
	return looks_right ? 0 : errno;
}

/* From the last to the first, since a change can depend on an earlier one. */
static struct tally_error *undo_once(struct journal *journal, bool *progress)
{
	for (size_t i = journal->entries.count; i--;) {
		struct journal_entry *entry = &journal->entries.items[i];
		if (entry->state != ENTRY_DUE || entry->damaged)
			continue;
		entry->waits_for = later_user(journal, entry, entry->claim.subject);
		if (entry->waits_for || is_still_disturbed(journal, entry))
			continue;
		entry->failure = put_back(&entry->change);
		/* That is how the files of a CPU fail while it is offline. */
		if (entry->failure == EBUSY || entry->failure == ENOENT || entry->failure == ENXIO)
			entry->waits_for = later_user(journal, entry, SUBJECT_CPUS);
		if (entry->waits_for)
			entry->failure = 0;
		if (entry->failure || entry->waits_for)
			continue;
		*progress = true;
		/* What later entries could not put back is not the original. */
		for (struct journal_entry *later = VEC_LAST(&journal->entries); later > entry;
		     later--)
			if (later->state == ENTRY_DUE && !later->damaged && same_file(later, entry))
				TRY(mark(journal, later, ENTRY_UNDONE));
		TRY(mark(journal, entry, ENTRY_UNDONE));
	}
	return NULL;
}

static struct tally_error *undo_due(struct journal *journal)
{
	off_t end;
	TRY(read_entries(journal, &end));
	/* Several owners' changes can need another order: a CPU must be online for its governor. */
	for (bool progress = true; progress;) {
		progress = false;
		TRY(undo_once(journal, &progress));
	}
	for (size_t i = journal->entries.count;
	     i-- && journal->entries.items[i].state == ENTRY_UNDONE;)
		end = journal->entries.items[i].offset;
	return ftruncate(journal->fd, end) ? error_system(errno, "cannot shorten the journal")
					   : NULL;
}

static struct tally_error *leave(struct journal *journal)
{
	if (!lock(journal->fd, EDITOR, F_WRLCK))
		return error_system(errno, "cannot lock the journal");
	struct tally_error *error = undo_due(journal);
	/* All of our locks, in one step. */
	fcntl(journal->fd, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
	return error;
}

static void leave_for_owner(int fd, void *unused)
{
	(void)unused;
	struct journal journal = { .fd = fd };
	tally_error_free(leave(&journal));
	arena_free(&journal.arena);
}

static int open_file(struct journal *journal, int flags)
{
	/* Android has no /run. Only root can make files in either folder. */
	bool has_run = host_exists(NULL, "/run") || errno != ENOENT;
	journal->path = has_run ? "/run/perftally.journal" : "/dev/.perftally.journal";
	AUTO_CLOSE int folder = host_open(AT_FDCWD, has_run ? "/run" : "/dev", O_PATH);
	/* A reader could hold a lock, and so keep root waiting. */
	return folder < 0 ? -1
			  : openat(folder, strrchr(journal->path, '/') + 1,
				   flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
}

static struct tally_error *trust_and_lock(const struct journal *journal, int fd, short type)
{
	struct stat file;
	if (fd < 0 || fstat(fd, &file))
		return error_system(errno, "cannot open the journal %s", journal->path);
	if (!S_ISREG(file.st_mode) || file.st_nlink != 1 || file.st_uid != 0 ||
	    file.st_mode & (S_IWGRP | S_IWOTH))
		return error_advise(error_new(TALLY_ERROR_DENIED,
					      "the journal %s is not a file of root's alone",
					      journal->path),
				    "look at it, and remove it");
	return lock(fd, EDITOR, type) ? NULL : error_system(errno, "cannot lock the journal");
}

struct tally_error *journal_inspect(struct journal *journal)
{
	AUTO_CLOSE int fd = open_file(journal, geteuid() == 0 ? O_RDONLY : O_PATH);
	struct stat file;
	off_t end;
	if (fd < 0 && errno == ENOENT)
		return NULL;
	if (geteuid() != 0) {
		journal->unreadable = fstat(fd, &file) == 0 && file.st_size;
		return NULL;
	}
	TRY(trust_and_lock(journal, fd, F_RDLCK));
	journal->fd = fd;
	return read_entries(journal, &end);
}

struct tally_error *journal_check_user(void)
{
	if (geteuid() == 0)
		return NULL;
	return error_advise(
		error_new(TALLY_ERROR_DENIED, "only root can change the machine's settings"),
		"run perftally with sudo");
}

static struct tally_error *open_for_editing(struct journal *journal)
{
	TRY(journal_check_user());
	journal->fd = open_file(journal, O_RDWR | O_CREAT);
	struct tally_error *error = trust_and_lock(journal, journal->fd, F_WRLCK);
	if (error)
		release_descriptor(&journal->fd);
	journal->is_open = !error;
	return error;
}

struct tally_error *journal_open(struct journal *journal)
{
	return open_for_editing(journal) ?: undo_due(journal);
}

/* An owner is named for where its first entry is, which no other's can be. */
static struct tally_error *become_owner(struct journal *journal)
{
	off_t end = lseek(journal->fd, 0, SEEK_END);
	if (end < 0 || !lock(journal->fd, (uint64_t)end + 1, F_WRLCK))
		return error_system(errno, "cannot lock the journal");
	journal->owner = (uint64_t)end + 1;
	return guardian_start(&journal->guardian, leave_for_owner, journal->fd, NULL);
}

struct tally_error *journal_set(struct journal *journal, struct claim claim,
				const struct knob_change *change)
{
	if (!journal->owner)
		TRY(become_owner(journal));
	change = change ?: &(const struct knob_change){ "", "" };
	if (dprintf(journal->fd, "%c\t%" PRIu64 "\t%d\t%s\t%s\t%s\t%s\t%s\t%s\n", ENTRY_HELD,
		    journal->owner, getpid(), claim.subject, claim.name, claim.value, change->path,
		    change->old, change->value ?: "") < 0)
		return error_system(errno, "cannot write to the journal %s", journal->path);
	return !change_is_real(change) || knob_write(change->path, change->value)
		       ? NULL
		       : error_system(errno, "cannot write %s to %s", change->value, change->path);
}

struct tally_error *journal_share(struct journal *journal, bool lasting)
{
	off_t end;
	if (lasting)
		TRY(read_entries(journal, &end));
	VEC_EACH(entry, &journal->entries)
		if (lasting && entry->owner == journal->owner && !entry->damaged)
			TRY(mark(journal, entry, ENTRY_LASTING));
	lock(journal->fd, EDITOR, F_UNLCK);
	return NULL;
}

static struct tally_error *tell_failures(const struct journal *journal)
{
	const struct journal_entry *first = NULL;
	size_t count = 0;
	VEC_EACH(entry, &journal->entries) {
		if (entry->state == ENTRY_DUE && (entry->failure || entry->damaged) && !count++)
			first = entry;
	}
	if (!first)
		return NULL;
	if (first->damaged)
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "the journal %s has a line that is damaged, or names "
					      "no setting's file; it was left alone",
					      journal->path),
				    "look at the journal, and remove it");
	struct tally_error *error = error_system(first->failure, "cannot put %.80s back in %s",
						 first->change.old, first->change.path);
	return error_advise(error_reword(error, "%s; %zu old value%s in the journal", error->cause,
					 count, count == 1 ? " stays" : "s stay"),
			    "'sudo perftally tune restore' tries again");
}

struct tally_error *journal_close(struct journal *journal)
{
	if (!journal->is_open)
		return NULL;
	/* Not left to the guardian, which cannot report, and may have been killed. */
	struct tally_error *error = leave(journal);
	guardian_finish(&journal->guardian);
	close(journal->fd);
	journal->is_open = false;
	return error ?: tell_failures(journal);
}

struct tally_error *journal_restore(struct journal *journal)
{
	off_t end;
	TRY(open_for_editing(journal));
	TRY(read_entries(journal, &end));
	/* So that a restore that is interrupted is finished all the same. */
	TRY(guardian_start(&journal->guardian, leave_for_owner, journal->fd, NULL));
	VEC_EACH(entry, &journal->entries)
		if (entry->state == ENTRY_LASTING)
			TRY(mark(journal, entry, ENTRY_DUE));
	return journal_close(journal);
}

void journal_free(struct journal *journal)
{
	tally_error_free(journal_close(journal));
	arena_free(&journal->arena);
}
