#include "count/tune/tuner.h"

#include <errno.h>
#include <inttypes.h>

#include "host/layout.h"

#define QUIET "aslr=off,nmi-watchdog=off,governor=performance,turbo=off,smt=off"

static struct tally_error *add_wish(struct tuner *tuner, char *word, bool optional)
{
	struct wish wish = { .optional = optional };
	const char *name = strsep(&word, "=");
	TRY(setting_find(name, &wish.setting));
	if (!word)
		return error_advise(error_new(TALLY_ERROR_INVALID, "%s needs a value", name),
				    "%s=%s", name, wish.setting->values);
	TRY(setting_check_value(wish.setting, word));
	wish.value = word;
	VEC_EACH(other, &tuner->wishes) {
		if (other->setting != wish.setting)
			continue;
		if (!optional && !other->optional && !text_equal(other->value, word))
			return error_new(TALLY_ERROR_INVALID, "%s cannot be both %.40s and %.40s",
					 name, other->value, word);
		*other = optional ? *other : wish;
		return NULL;
	}
	TRY_ALLOC(VEC_PUSH(&tuner->arena, &tuner->wishes, wish));
	return NULL;
}

struct tally_error *tuner_wish(struct tuner *tuner, const char *words)
{
	char *rest = arena_copy(&tuner->arena, words), *preset = NULL;
	TRY_ALLOC(rest);
	for (char *word; (word = strsep(&rest, ","));) {
		if (text_equal(word, "quiet"))
			TRY_ALLOC(preset = arena_copy(&tuner->arena, QUIET));
		else
			TRY(add_wish(tuner, word, false));
	}
	for (char *word; (word = strsep(&preset, ","));)
		TRY(add_wish(tuner, word, true));
	return NULL;
}

/* CPUs come online before their governors are set, and go offline after. Undoing is the reverse. */
static ptrdiff_t turn_of(const struct wish *wish)
{
	ptrdiff_t place = wish->setting - tune_settings;
	return wish->setting->gates && text_equal(wish->value, "on") ? -place : place;
}

static int by_turn(const void *a, const void *b)
{
	return ORDER_OF(turn_of(a), turn_of(b));
}

static struct claim claim_of(const struct wish *wish)
{
	const struct setting *setting = wish->setting;
	return (struct claim){ *setting->subject ? setting->subject : setting->name, setting->name,
			       wish->value };
}

static bool is_aslr(const struct wish *wish)
{
	return text_equal(wish->setting->name, "aslr");
}

static struct tally_error *plan(struct tuner *tuner, struct wish *wish, const struct cpus *leaving)
{
	wish->tweaks = (struct tweaks){ &tuner->arena, &wish->misread, !tuner->lasting, *leaving };
	return misread_check(&wish->misread, wish->setting->plan(&wish->tweaks, wish->value));
}

/* A lasting change can be covered or replaced. One that a running command relies on cannot. */
static struct tally_error *check_rivals(const struct tuner *tuner, struct wish *wish)
{
	struct claim ours = claim_of(wish);
	VEC_EACH(entry, &tuner->journal.entries) {
		const struct claim *theirs = &entry->claim;
		bool differs = !text_equal(theirs->value, ours.value);
		if (entry->state == ENTRY_HELD && differs &&
		    text_equal(theirs->subject, ours.subject))
			return error_advise(error_new(TALLY_ERROR_DENIED,
						      "process %" PRIu64 " is running with %s=%s",
						      entry->pid, theirs->name, theirs->value),
					    "wait until it ends");
		if (entry->state == ENTRY_LASTING && text_equal(theirs->name, ours.name))
			wish->overridden = differs ? theirs->value : NULL;
	}
	return NULL;
}

static struct tally_error *check_rights(const struct wish *wish)
{
	if (!tweaks_change_something(&wish->tweaks))
		return NULL;
	TRY(journal_check_user());
	VEC_EACH(change, &wish->tweaks.changes) {
		if (!change_is_real(change) || knob_may_write(change->path))
			continue;
		int number = errno;
		struct tally_error *error =
			error_system(number, "cannot write to %s", change->path);
		return number == EROFS ? error_advise(error, "tune outside the container") : error;
	}
	return NULL;
}

/* Only trying shows whether a seccomp filter is in the way. It affects nobody else. */
static struct tally_error *set_own_layout(const struct tuner *tuner, const struct wish *wish)
{
	if (tuner->lasting || !is_aslr(wish) || host_fix_layout(wish->is_private))
		return NULL;
	return error_advise(error_system(errno, "this process may not change its personality"),
			    "in a container, allow that call; or sudo perftally tune set aslr=off");
}

static struct tally_error *about(const struct wish *wish, struct tally_error *error)
{
	return error ? error_reword(error, "%s=%.40s: %s", wish->setting->name, wish->value,
				    error->cause)
		     : NULL;
}

/* Last first, so that it is known which CPUs will be gone. */
static struct tally_error *check_all(struct tuner *tuner, struct cpus *leaving)
{
	for (size_t i = tuner->wishes.count; i--;) {
		struct wish *wish = &tuner->wishes.items[i];
		struct tally_error *error = plan(tuner, wish, leaving);
		bool planned = !error;
		if (!error && !wish->is_private)
			error = check_rivals(tuner, wish) ?: check_rights(wish);
		wish->obstacle = about(wish, error ?: set_own_layout(tuner, wish));
		if (wish->obstacle && !wish->optional && !(tuner->dry_run && planned))
			return TAKE(wish->obstacle);
		if (planned)
			*leaving = wish->tweaks.leaving;
		else
			wish->tweaks.changes.count = 0;
	}
	return NULL;
}

static struct tally_error *grant(struct tuner *tuner, struct wish *wish, const struct cpus *leaving)
{
	/* Again, since those before it have changed which CPUs there are, and what files show. */
	TRY(plan(tuner, wish, leaving));
	TRY(journal_set(&tuner->journal, claim_of(wish), NULL));
	if (!tweaks_change_something(&wish->tweaks))
		return NULL;
	VEC_EACH(change, &wish->tweaks.changes)
		TRY(journal_set(&tuner->journal, claim_of(wish), change));
	return NULL;
}

static struct tally_error *check_and_grant(struct tuner *tuner)
{
	struct cpus leaving = { 0 };
	TRY(check_all(tuner, &leaving));
	if (!tuner->journal.is_open)
		return NULL;
	VEC_EACH(wish, &tuner->wishes)
		if (!wish->obstacle && !wish->is_private)
			TRY(about(wish, grant(tuner, wish, &leaving)));
	/* Without turbo, a frequency that was in range may no longer be. */
	VEC_EACH(wish, &tuner->wishes) {
		struct wish copy = *wish;
		if (wish->setting->plan == plan_frequency)
			TRY(about(wish, plan(tuner, &copy, &leaving)));
	}
	return journal_share(&tuner->journal, tuner->lasting);
}

struct tally_error *tuner_start(struct tuner *tuner)
{
	bool is_shared = false;
	VEC_SORT(&tuner->wishes, by_turn);
	VEC_EACH(wish, &tuner->wishes) {
		wish->is_private =
			!tuner->lasting && is_aslr(wish) && text_equal(wish->value, "off");
		is_shared |= !wish->is_private;
	}
	if (tuner->dry_run)
		TRY(journal_inspect(&tuner->journal));
	else if (tuner->lasting || (is_shared && geteuid() == 0))
		TRY(journal_open(&tuner->journal));
	struct tally_error *error = check_and_grant(tuner);
	if (!error)
		return NULL;
	bool has_begun = tuner->journal.owner;
	struct tally_error *stuck = tuner_finish(tuner);
	if (stuck)
		error = error_advise(error_reword(error, "%s\nand %s", error->cause, stuck->cause),
				     "%s", stuck->remedy ?: "sudo perftally tune restore");
	else if (has_begun)
		error = error_reword(error, "%s; the changes before it were undone", error->cause);
	tally_error_free(stuck);
	return error;
}

struct tally_error *tuner_finish(struct tuner *tuner)
{
	return journal_close(&tuner->journal);
}

void tuner_free(struct tuner *tuner)
{
	journal_free(&tuner->journal);
	VEC_EACH(wish, &tuner->wishes)
		tally_error_free(wish->obstacle);
	arena_free(&tuner->arena);
}

const char *tuner_summary(const struct tuner *tuner, struct arena *arena)
{
	const char *text = "";
	VEC_EACH(wish, &tuner->wishes)
		if (text && !wish->obstacle)
			text = arena_printf(arena, "%s%s%s=%s", text, *text ? " " : "",
					    wish->setting->name, wish->value);
	return text;
}
