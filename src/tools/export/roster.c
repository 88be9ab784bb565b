#include "tools/export/roster.h"

#include "host/cgroups.h"

static void entry_free(struct roster_entry *entry)
{
	free(entry->totals.events);
	free(entry->name);
	free(entry);
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-core.Null*): uthash's links. */

static struct roster_entry *find(struct roster_entry *table, const char *name)
{
	struct roster_entry *entry;
	HASH_FIND_STR(table, name, entry);
	return entry;
}

/* Frees @entry if it fails. */
static bool put(struct roster_entry **table, struct roster_entry *entry)
{
	HASH_ADD_KEYPTR(hh, *table, entry->name, strlen(entry->name), entry);
	if (HASH_ADDED(entry))
		return true;
	entry_free(entry);
	return false;
}

static struct roster_entry *take(struct roster_entry **table, struct roster_entry *entry)
{
	HASH_DEL(*table, entry);
	return entry;
}

static struct tally_error *see_off(struct roster *roster)
{
	struct roster_entry *entry, *next;
	HASH_ITER(hh, roster->present, entry, next)
	if (!entry->id && !entry->monitor)
		TRY_ALLOC(put(&roster->departed, take(&roster->present, entry)));
	while (HASH_COUNT(roster->departed) > roster->limit)
		entry_free(take(&roster->departed, roster->departed));
	return NULL;
}

static struct tally_error *admit(struct roster *roster, const char *name, uint64_t id)
{
	struct roster_entry *entry = find(roster->departed, name);
	if (entry) {
		take(&roster->departed, entry)->totals.missed = true;
	} else {
		TRY_ALLOC(entry = calloc(1, sizeof(*entry)));
		entry->name = strdup(name);
		entry->totals.events = calloc(roster->event_count, sizeof(struct total));
		if (!entry->name || !entry->totals.events) {
			entry_free(entry);
			return error_no_memory();
		}
	}
	entry->id = id;
	entry->is_new = true;
	entry->failed = entry->totals.shown = false;
	TRY_ALLOC(put(&roster->present, entry));
	return NULL;
}

void roster_free(struct roster *roster)
{
	roster_stand_down(roster);
	while (roster->present)
		entry_free(take(&roster->present, roster->present));
	while (roster->departed)
		entry_free(take(&roster->departed, roster->departed));
}

/* NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-core.Null*) */

static int by_name(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

struct tally_error *roster_scan(struct roster *roster)
{
	TRY(see_off(roster));
	/* Those that are counted keep their places. */
	size_t taken = 0;
	ROSTER_EACH(entry, roster) {
		uint64_t id;
		TRY(cgroups_identify(roster->root, entry->name, &id));
		entry->id = id;
		taken += id != 0;
	}

	AUTO(arena_free) struct arena scratch = { 0 };
	string_vec names = { 0 };
	VEC_EACH(wildcards, roster->wildcards)
		TRY(cgroups_expand(&scratch, roster->root, *wildcards, &names));
	VEC_SORT(&names, by_name);
	roster->left_out = 0;
	VEC_EACH(name, &names) {
		if ((name > names.items && text_equal(name[-1], *name)) ||
		    find(roster->present, *name))
			continue;
		uint64_t id;
		TRY(cgroups_identify(roster->root, *name, &id));
		if (id && taken >= roster->limit) {
			roster->left_out++;
		} else if (id) {
			TRY(admit(roster, *name, id));
			taken++;
		}
	}
	return NULL;
}

/* One that was removed just now refuses events as a hierarchy without the controller does. */
static bool has_vanished(const struct roster *roster, const struct roster_entry *entry)
{
	uint64_t id;
	struct tally_error *error = cgroups_identify(roster->root, entry->name, &id);
	tally_error_free(error);
	return !error && id != entry->id;
}

struct tally_error *roster_open_successors(struct roster *roster, const struct monitor_setup *setup)
{
	struct tally_error *first = NULL;
	size_t taken = 0;
	ROSTER_EACH(entry, roster) {
		/* More CPUs take more descriptors, which can lower the limit. */
		if (entry->id && ++taken > roster->limit)
			entry->id = 0;
		if (!entry->id || (entry->monitor && entry->monitor_id == entry->id))
			continue;
		struct tally_error *error = monitor_open(setup, entry->name, &entry->successor);
		bool failed = error && !has_vanished(roster, entry);
		if (failed && !entry->failed)
			first = error_first(first, TAKE(error));
		tally_error_free(error);
		entry->failed = failed;
	}
	/* Opening takes far longer, and would give the first a head start. */
	ROSTER_EACH(entry, roster)
		if (entry->successor)
			meter_switch(&entry->successor->meter, true);
	return first;
}

struct tally_error *roster_end_round(struct roster *roster)
{
	ROSTER_EACH(entry, roster) {
		if (!entry->monitor) {
			if (!entry->is_new || entry->failed)
				totals_lose_round(&entry->totals, roster->event_count);
			/* A successor has been counting since before the next round began. */
			entry->totals.missed &= entry->is_new || !entry->successor;
			continue;
		}
		AUTO(arena_free) struct arena scratch = { 0 };
		struct results results;
		TRY(monitor_end_round(entry->monitor, &scratch, &results));
		entry->totals.missed |= entry->id && entry->id != entry->monitor_id;
		totals_add_round(&entry->totals, entry->monitor->meter.plan->events,
				 results.rows.items);
	}
	return NULL;
}

void roster_hand_over(struct roster *roster)
{
	ROSTER_EACH(entry, roster) {
		entry->is_new = false;
		if (entry->monitor && entry->monitor_id == entry->id)
			continue;
		monitor_close(entry->monitor);
		entry->monitor = TAKE(entry->successor);
		entry->monitor_id = entry->id;
	}
}

void roster_stand_down(struct roster *roster)
{
	ROSTER_EACH(entry, roster) {
		monitor_close(TAKE(entry->monitor));
		monitor_close(TAKE(entry->successor));
		entry->totals.missed = true;
	}
}
