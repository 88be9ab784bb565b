#include "count/engine/lineage.h"

#include <errno.h>
#include <sys/param.h>

#include "count/counters/survey.h"
#include "count/tracking/births.h"
#include "host/processes.h"
#include "host/sched.h"
#include "host/tasks.h"

enum {
	RING_PAGES = 16,
	RING_PAGES_IN_ALL = 1024, /* beyond this, rings get one page each */
	READ_TRIES = 8,
};

/* A thread writes to the rings of all CPUs as it ends, and only a ring of one event is safe then.
 */
struct tap {
	struct ring ring;
	size_t bank, member;
};

struct family {
	struct followed_thread *root;
	size_t first_bank, bank_count;
	VEC(struct tap) taps;
	int guards[BANK_GUARDS];
	struct tally *given;	      /* for each bank, a snapshot of what has gone to other rows */
	struct tally *own_start;      /* the root's own bank, as the family began */
	struct followed_thread *heir; /* one of the @living offspring at the last read */
	size_t living;
	bool mixed; /* its root's counts include others' */
	bool lost, root_had_ended, closed;
};

/* The bank with a thread's part of one of its family's. */
struct share {
	size_t of, bank;
};

struct lineage {
	struct arena arena;
	struct sites *sites;
	VEC(struct family *) families; /* that are open */
	size_t pages, reports;
	bool has_closed_family;
};

struct exit_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	struct tally tally;
};

bool lineage_is_possible(void)
{
	struct member dummy = plan_witness();
	struct site here = { .pid = 0, .cpu = host_current_cpu() };
	struct ring ring = { 0 };
	struct exit_record record = { 0 };
	int fds[2] = { -1, -1 };
	/* The first is not inherited; see lineage_add_root(). */
	if (!group_open(&dummy, 1, here, (struct group_mode){ 0 }, &fds[0]) &&
	    !group_open(&dummy, 1, here,
			(struct group_mode){ .inherit = true, .reports_exits = true }, &fds[1]) &&
	    ring_map(&ring, fds[1], 1) && host_run_empty_child())
		ring_next(&ring, &record, sizeof(record));
	ring_unmap(&ring);
	group_close(fds, 2);
	return record.header.type == PERF_RECORD_READ;
}

struct tally_error *lineage_new(struct sites *sites, struct lineage **result)
{
	struct lineage *lineage = *result = calloc(1, sizeof(*lineage));
	TRY_ALLOC(lineage);
	lineage->sites = sites;
	return NULL;
}

static void close_family(struct lineage *lineage, struct family *family)
{
	VEC_EACH(tap, &family->taps) {
		lineage->pages -= tap->ring.size / (size_t)getpagesize();
		ring_unmap(&tap->ring);
	}
	group_close(family->guards, BANK_GUARDS);
	family->closed = true;
}

void lineage_clear(struct lineage *lineage)
{
	if (!lineage)
		return;
	VEC_EACH(family, &lineage->families)
		close_family(lineage, *family);
	lineage->families.count = 0;
}

void lineage_free(struct lineage *lineage)
{
	if (!lineage)
		return;
	lineage_clear(lineage);
	arena_free(&lineage->arena);
	free(lineage);
}

struct tally_error *lineage_check_room(const struct lineage *lineage, size_t roots)
{
	const struct sites *sites = lineage->sites;
	size_t least = 1 + sites->places.count;
	VEC_EACH(group, &sites->meter->plan->groups)
		if (group->source != SOURCE_DEVICE && group->lane_count == 1)
			least += group->count * sites->places.count;
	struct rlimit files;
	return getrlimit(RLIMIT_NOFILE, &files) == 0 && roots * least > files.rlim_cur
		       ? survey_shortage(EMFILE)
		       : NULL;
}

/* What takes no counter can be counted a second time, for the root alone. */
static struct tally_error *count_root_alone(struct lineage *lineage, struct family *family)
{
	struct sites *sites = lineage->sites;
	struct meter *meter = sites->meter;
	struct followed_thread *root = family->root;
	bool any = false;
	VEC_EACH(member, &meter->plan->members)
		any |= member->role == ROLE_ASKED && source_is_unlimited(member->event->source);
	if (!any || sites->experiment->target.cpus || sites->experiment->split.scope != SCOPE_ALL)
		return NULL;
	if (!root->own_count || meter->banks.items[root->own].closed) {
		TRY(meter_add(meter, meter->banks.items[family->first_bank].row,
			      (struct site){ root->tid, -1 },
			      (struct bank_mode){ .on_exec = sites->mode.on_exec,
						  .unlimited_only = true }));
		root->own = meter->banks.count - 1;
		root->own_count = 1;
	}
	size_t size = snapshot_size(meter->plan);
	TRY_ALLOC(ARENA_NEW(&lineage->arena, family->own_start, size));
	memcpy(family->own_start, meter->banks.items[root->own].bank.now,
	       size * sizeof(struct tally));
	for (size_t i = 0; i < family->bank_count; i++)
		meter->banks.items[family->first_bank + i].bank.mode.limited_only = true;
	return NULL;
}

struct tally_error *lineage_add_root(struct lineage *lineage, pid_t pid, pid_t tid)
{
	struct meter *meter = lineage->sites->meter;
	struct family *family;
	size_t first_bank = meter->banks.count;
	TRY_ALLOC(ARENA_NEW(&lineage->arena, family, 1) &&
		  VEC_PUSH(&lineage->arena, &lineage->families, family));
	/* A thread that ends with its parent's original events leaves no record. */
	TRY(bank_keep_originals(meter->plan, tid, family->guards));
	TRY(sites_add_thread(lineage->sites, pid, tid));
	size_t count = meter->banks.count - first_bank;
	TRY_ALLOC(ARENA_NEW(&lineage->arena, family->given, count * snapshot_size(meter->plan)));
	TRY(births_root(lineage->sites->births, pid, tid, meter_subject(meter, first_bank)->comm,
			&family->root));
	family->first_bank = first_bank;
	family->bank_count = count;
	family->root->family = family;

	size_t pages = RING_PAGES;
	while (pages > 1 &&
	       lineage->pages + pages * count * meter->plan->members.count > RING_PAGES_IN_ALL)
		pages /= 2;
	for (size_t bank = first_bank; bank < meter->banks.count; bank++) {
		for (size_t member = 0; member < meter->plan->members.count; member++) {
			int fd = meter->banks.items[bank].bank.fds[member];
			if (fd < 0)
				continue;
			TRY_ALLOC(VEC_PUSH(&lineage->arena, &family->taps,
					   (struct tap){ .bank = bank, .member = member }));
			TRY(ring_map_with_bell(&VEC_LAST(&family->taps)->ring, fd, pages,
					       lineage->sites->tracker.bell));
			lineage->pages +=
				VEC_LAST(&family->taps)->ring.size / (size_t)getpagesize();
		}
	}
	return count_root_alone(lineage, family);
}

static struct tally_error *find_share(struct lineage *lineage, struct followed_thread *thread,
				      size_t of, size_t *bank)
{
	struct meter *meter = lineage->sites->meter;
	const struct share *found = NULL;
	VEC_EACH(share, &thread->shares)
		if (share->of == of && !meter->banks.items[share->bank].past)
			found = share;
	if (!found) {
		size_t row;
		TRY(sites_row(lineage->sites, thread->pid, thread->tid, NULL,
			      meter->banks.items[of].bank.site.cpu, &row));
		TRY_ALLOC(VEC_PUSH(&lineage->arena, &thread->shares,
				   (struct share){ of, meter->banks.count }));
		TRY(meter_add_copy(meter, row, of));
		found = VEC_LAST(&thread->shares);
	}
	*bank = found->bank;
	return NULL;
}

static struct tally_error *take_exit(struct lineage *lineage, struct family *family,
				     const struct tap *tap, const struct exit_record *record)
{
	const struct plan *plan = lineage->sites->meter->plan;
	struct followed_thread *thread;
	size_t share = 0;
	TRY(births_thread(lineage->sites->births, (pid_t)record->pid, (pid_t)record->tid, &thread));
	thread->family = family;
	thread->reports++;
	lineage->reports++;
	/* Most threads never ran on most CPUs. Each gets a row all the same. */
	if (!record->tally.running && !record->tally.count &&
	    (tap != family->taps.items || lineage->sites->experiment->split.scope != SCOPE_ALL))
		return NULL;
	TRY(find_share(lineage, thread, tap->bank, &share));
	struct metered_bank *metered = &lineage->sites->meter->banks.items[share];
	/* It was there before this interval, and reports all of its life. */
	if (thread->needs_family)
		metered_flag(metered, FLAW_HAS_OTHERS);
	tally_add(&metered->bank.now[tap->member], record->tally);
	tally_add(&family->given[(tap->bank - family->first_bank) * snapshot_size(plan) +
				 tap->member],
		  record->tally);
	return NULL;
}

struct tally_error *lineage_keep_up(struct lineage *lineage)
{
	host_bell_silence(lineage->sites->tracker.bell);
	VEC_EACH(entry, &lineage->families) {
		struct family *family = *entry;
		VEC_EACH(tap, &family->taps) {
			family->lost |= ring_is_full(&tap->ring, sizeof(struct exit_record));
			for (struct exit_record record;
			     ring_next(&tap->ring, &record, sizeof(record));) {
				family->lost |= record.header.type == PERF_RECORD_LOST;
				if (record.header.type == PERF_RECORD_READ)
					TRY(take_exit(lineage, family, tap, &record));
			}
		}
	}
	return tracker_drain(&lineage->sites->tracker);
}

static struct family *family_of(struct followed_thread *thread)
{
	const struct followed_thread *elder = thread;
	for (int steps = 0; !elder->family && elder->creator && steps < ANCESTORS_MAX; steps++)
		elder = elder->creator;
	return thread->family = elder->family;
}

/* Whether some of its counts are still in its family's sum. */
static bool is_held(const struct followed_thread *thread, const struct family *family)
{
	return !family->closed && family->root != thread &&
	       thread->reports != MAX(thread->lives, 1) * family->taps.count;
}

static void leave_root_its_own(struct lineage *lineage, const struct family *family)
{
	struct meter *meter = lineage->sites->meter;
	size_t size = snapshot_size(meter->plan);
	for (size_t i = 0; i < family->bank_count; i++) {
		struct metered_bank *metered = &meter->banks.items[family->first_bank + i];
		struct tally *now = metered->bank.now;
		const struct tally *given = &family->given[i * size],
				   *mark = metered_start(meter, metered, PERIOD_INTERVAL);
		for (size_t at = 0; at < size; at++) {
			/* The last is the witness again. What has been reported is not taken back.
			 */
			now[at] = tally_less(tally_less(now[at], given[at + 1 < size ? at : 0]),
					     mark[at]);
			tally_add(&now[at], mark[at]);
		}
		if (family->mixed)
			metered_flag(metered, FLAW_HAS_OTHERS);
	}
}

/* What the root did not count itself is its offspring's. With just one, we know whose. */
static struct tally_error *leave_heir_the_rest(struct lineage *lineage, const struct family *family)
{
	struct meter *meter = lineage->sites->meter;
	size_t share;
	if (family->living != 1 || family->lost || family->heir->reports || !family->own_start)
		return NULL;
	TRY(find_share(lineage, family->heir, family->first_bank, &share));
	const struct tally *own = meter->banks.items[family->root->own].bank.now;
	for (size_t at = 0; at < meter->plan->members.count; at++) {
		const struct member *member = &meter->plan->members.items[at];
		if (member->role != ROLE_ASKED || !source_is_unlimited(member->event->source))
			continue;
		struct tally sum = { 0 };
		for (size_t i = 0; i < family->bank_count; i++)
			tally_add(&sum, meter->banks.items[family->first_bank + i].bank.now[at]);
		meter->banks.items[share].bank.now[at] =
			tally_less(sum, tally_less(own[at], family->own_start[at]));
	}
	return NULL;
}

/* Gives @thread its rows and their name. It stays in the news while its counts are elsewhere. */
static struct tally_error *settle_thread(struct lineage *lineage, struct followed_thread *thread)
{
	struct sites *sites = lineage->sites;
	struct family *family = family_of(thread);
	if (!family)
		return NULL;
	bool held = is_held(thread, family);
	/* Born just as its family was closed, it has no counters. */
	thread->stray = family->closed && !thread->settled && !thread->reports;
	thread->settled = true;
	thread->in_news = thread->needs_family = held || thread->stray;
	if (held) {
		family->heir = thread;
		family->living++;
	}
	if (thread->in_news) {
		/* Its row shows that it is there, even if none of its counts can be had. */
		size_t bank;
		TRY(find_share(lineage, thread, family->first_bank, &bank));
		VEC_EACH(share, &thread->shares)
			metered_flag(&sites->meter->banks.items[share->bank], FLAW_STARTED_LATE);
	}
	size_t row;
	VEC_EACH(share, &thread->shares)
		metered_flag(&sites->meter->banks.items[share->bank],
			     thread_shares_id(thread) ? FLAW_SHARED_ID : 0);
	VEC_EACH(share, &thread->shares)
		TRY(sites_row(sites, thread->pid, thread->tid, thread_name(thread),
			      sites->meter->banks.items[share->bank].bank.site.cpu, &row));
	for (size_t i = 0; family->root == thread && i < sites->places.count; i++)
		TRY(sites_row(sites, thread->pid, thread->tid, thread_name(thread),
			      sites->places.items[i].cpu, &row));
	return NULL;
}

static struct tally_error *settle_news(struct lineage *lineage)
{
	size_t kept = 0;
	VEC_EACH(thread, &lineage->sites->births->news) {
		TRY(settle_thread(lineage, *thread));
		if ((*thread)->in_news)
			lineage->sites->births->news.items[kept++] = *thread;
	}
	lineage->sites->births->news.count = kept;
	return NULL;
}

struct tally_error *lineage_read(struct lineage *lineage)
{
	TRY(lineage_keep_up(lineage));
	VEC_EACH(family, &lineage->families) {
		(*family)->root_had_ended = !(*family)->root || thread_has_ended((*family)->root);
		(*family)->living = 0;
	}
	/* A thread that ends during the read may be in the sums or not. */
	bool steady = false;
	for (int tries = 0; tries < READ_TRIES && !steady; tries++) {
		size_t before = lineage->reports;
		meter_read(lineage->sites->meter);
		TRY(lineage_keep_up(lineage));
		steady = lineage->reports == before;
	}
	/* No record says which thread took its leader's id, and so whose family its offspring join.
	 */
	if (lineage->has_closed_family && lineage->sites->births->has_takeover)
		lineage->sites->meter->flaws |= FLAW_SHARED_ID;
	TRY(settle_news(lineage));
	VEC_EACH(entry, &lineage->families) {
		struct family *family = *entry;
		family->lost |= !steady || lineage->sites->tracker.lost_records;
		family->mixed |= family->living || family->lost;
		leave_root_its_own(lineage, family);
		TRY(leave_heir_the_rest(lineage, family));
	}
	return NULL;
}

static void close_banks(struct meter *meter, size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i++)
		meter_close_bank(&meter->banks.items[i]);
}

/* Without descriptors or locked memory for it, the run goes on, and is known to lack threads. */
static struct tally_error *make_root(struct lineage *lineage, struct followed_thread *thread)
{
	struct sites *sites = lineage->sites;
	size_t first = sites->meter->banks.count, families = lineage->families.count;
	thread->needs_family = false;
	struct tally_error *error =
		sites_excuse(lineage_add_root(lineage, thread->pid, thread->tid), thread->pid);
	if (!error || error->code != TALLY_ERROR_LIMIT)
		return error;
	tally_error_free(error);
	while (lineage->families.count > families)
		close_family(lineage, lineage->families.items[--lineage->families.count]);
	close_banks(sites->meter, first, sites->meter->banks.count - first);
	sites->tracker.lost_records = true;
	return NULL;
}

struct tally_error *lineage_take_in_living(struct lineage *lineage)
{
	struct meter *meter = lineage->sites->meter;
	AUTO(arena_free) struct arena scratch = { 0 };
	VEC(struct followed_thread *) living = { 0 };
	TRY(lineage_keep_up(lineage));
	bool any = lineage->sites->births->news.count;
	VEC_EACH(family, &lineage->families)
		any |= (*family)->mixed;
	if (!any)
		return NULL;
	TRY(lineage_read(lineage));
	VEC_EACH(thread, &lineage->sites->births->news)
		if ((*thread)->needs_family && !thread_has_ended(*thread))
			TRY_ALLOC(VEC_PUSH(&scratch, &living, *thread));
	size_t kept = 0;
	VEC_EACH(entry, &lineage->families) {
		struct family *family = *entry;
		if (!family->mixed && !family->root_had_ended) {
			lineage->families.items[kept++] = family;
			continue;
		}
		lineage->has_closed_family = true;
		close_family(lineage, family);
		close_banks(meter, family->first_bank, family->bank_count);
		if (!family->root_had_ended)
			TRY_ALLOC(VEC_PUSH(&scratch, &living, family->root));
		else if (family->own_start)
			close_banks(meter, family->root->own, 1);
	}
	lineage->families.count = kept;
	VEC_EACH(thread, &living)
		TRY(make_root(lineage, *thread));
	return NULL;
}
