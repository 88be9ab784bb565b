/*
 * Changes to the machine's settings. Each old value is written down before the change, and is put
 * back once nobody wants the change: by its owner, by the owner's guardian, or failing that, by the
 * next one to open the journal. The journal is on a tmpfs, so it goes at a reboot, as the changes
 * do.
 */
#pragma once

#include "count/tune/knob.h"
#include "host/guardian.h"

/* What somebody wants of the machine. */
struct claim {
	const char *subject; /* settings that disturb each other have the same */
	const char *name, *value;
};

enum entry_state {
	ENTRY_HELD = 'H',    /* for as long as its owner lives */
	ENTRY_LASTING = 'L', /* until journal_restore() */
	ENTRY_DUE = 'D',     /* to be put back */
	ENTRY_UNDONE = '-',
};

/* One with an empty path changes nothing, but keeps others from undoing what its claim needs. */
struct journal_entry {
	enum entry_state state;
	struct claim claim;
	struct knob_change change;
	uint64_t owner, pid;
	off_t offset;

	/* Why one that is due was not put back. */
	const struct journal_entry *waits_for;
	int failure; /* an errno */
	bool damaged;
};

/* A zeroed journal is closed. */
struct journal {
	struct arena arena;
	const char *path;
	int fd;
	bool is_open;
	bool unreadable; /* it has entries, but not for this user's eyes */
	uint64_t owner;
	struct guardian guardian;
	VEC(struct journal_entry) entries; /* as last read, oldest first; also those undone since */
};

/* Reads the entries, if there are any, and changes nothing. */
FALLIBLE journal_inspect(struct journal *journal);

FALLIBLE journal_check_user(void); /* only root can open it */

/* Puts back what is due, and keeps others out until journal_share() or the end. */
FALLIBLE journal_open(struct journal *journal);

/* Writes @change down, and then makes it. With no @change, only the claim is written down. */
FALLIBLE journal_set(struct journal *journal, struct claim claim, const struct knob_change *change);

/* Lets others in. With @lasting, our changes no longer end with us. */
FALLIBLE journal_share(struct journal *journal, bool lasting);

/* Puts back our changes and all that is due, or says what it could not. The entries stay. */
FALLIBLE journal_close(struct journal *journal);

/* The same for a journal that is not open, and for the lasting changes too. */
FALLIBLE journal_restore(struct journal *journal);

void journal_free(struct journal *journal);
