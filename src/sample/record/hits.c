#include "sample/record/hits.h"

#include "base/text.h"
#include "binary/jit/dump.h"
#include "binary/symbols/build_id.h"
#include "binary/symbols/cache.h"
#include "host/sched.h"

enum {
	PAGE_BITS = 12,
};

void hits_start(struct hits *hits, struct writer *writer, const struct record_request *request)
{
	bool keeps = !request->keeps_no_binaries;
	uint64_t now = host_date();
	*hits = (struct hits){ writer, .settled = { now, now } };
	routes_start(&hits->routes);
	holds_start(&hits->holds);
	/* What is held is opened again through /proc. */
	bool takes_hold = !hits->routes.blind &&
			  (keeps || request->sampling.stacks || request->sampling.wall);
	hits->binaries = (struct binaries){ &hits->routes, &hits->holds, takes_hold };
	hits->commands = (struct commands){ writer, request->target.kind == TARGET_CPUS };
	hits->jits = (struct jits){ writer, &hits->routes, &hits->holds, keeps };
}

void hits_free(struct hits *hits)
{
	jits_free(&hits->jits);
	commands_free(&hits->commands);
	binaries_free(&hits->binaries);
	holds_free(&hits->holds);
	routes_free(&hits->routes);
	lookup_free(&hits->latest_maps);
	lookup_free(&hits->pages);
	lookup_free(&hits->processes);
	arena_free(&hits->arena);
}

void hits_add_address(struct hits *hits, uint64_t address)
{
	hits->out_of_memory |=
		!lookup_number(&hits->pages, address >> PAGE_BITS, 0, &(uint32_t){ 0 });
}

void hits_add_process(struct hits *hits, int32_t pid)
{
	hits->out_of_memory |= !lookup_number(&hits->processes, (uint64_t)pid, 0, &(uint32_t){ 0 });
}

struct tally_error *hits_add_map(struct hits *hits, struct change *map)
{
	struct hit_map kept = { map->start, map->length, map->time, map->pid };
	uint64_t since = hits->settled[1];
	TRY(binaries_add_map(&hits->binaries, map, since, &kept.binary));
	if (!map->kernel && !kept.binary->key.size &&
	    (path_is_fileless(map->name) || jit_dump_is_at(map->name)))
		TRY(jits_add_map(&hits->jits, map, since, &kept.jit));
	TRY_ALLOC(
		lookup_set(&hits->latest_maps, map->start, (uint32_t)map->pid, hits->maps.count) &&
		VEC_PUSH(&hits->arena, &hits->maps, kept));
	map->id = kept.binary->file.id;
	return NULL;
}

struct tally_error *hits_follow(struct hits *hits, const struct change *change)
{
	struct change map = *change;
	switch (change->kind) {
	case CHANGE_MAP:
		return change->executable && !change->kernel ? hits_add_map(hits, &map) : NULL;
	case CHANGE_FORK:
		if (change->pid == change->parent_pid)
			return NULL;
		TRY_ALLOC(routes_note_fork(&hits->routes, change));
		break;
	case CHANGE_EXEC:
		if (!hits->routes.blind)
			TRY(commands_expect(&hits->commands, change->pid, change->time));
		break;
	case CHANGE_EXIT:
		if (change->pid != change->tid)
			return NULL;
		break;
	default:
		return NULL;
	}
	hits->turns++;
	return jits_follow(&hits->jits, change);
}

struct tally_error *hits_settle(struct hits *hits)
{
	hits->settled[1] = hits->settled[0];
	hits->settled[0] = host_date();
	TRY(commands_write(&hits->commands));
	return jits_look(&hits->jits);
}

const char *hits_route(struct hits *hits, const struct change *map)
{
	uint32_t index = lookup_find(&hits->latest_maps, map->start, (uint32_t)map->pid);
	const struct seen_binary *binary =
		index == NO_INDEX ? NULL : hits->maps.items[index].binary;
	if (binary && binary->route && text_equal(binary->file.path, map->name))
		return binary->route;
	/* Another map has come at its start, or the file was not to be had. */
	struct seen_binary *labelled;
	const char *path = NULL;
	if (!map->id.size)
		return NULL;
	struct tally_error *error = binaries_add_map(&hits->binaries, map, 0, &labelled);
	if (!error && !(path = labelled->route) && cache_has(map->id, ""))
		error = cache_path(&hits->arena, map->id, "", &path);
	hits->out_of_memory |= !!error;
	tally_error_free(error);
	return path;
}

typedef VEC(uint64_t) page_vec;

static int by_value(const void *a, const void *b)
{
	return ORDER_OF(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool holds_any(const struct hit_map *map, const page_vec *pages)
{
	size_t low = 0, high = pages->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (pages->items[middle] < map->start >> PAGE_BITS)
			low = middle + 1;
		else
			high = middle;
	}
	return low < pages->count &&
	       pages->items[low] <= (map->start + map->length - 1) >> PAGE_BITS;
}

static int smallest_first(const void *a, const void *b)
{
	return ORDER_OF((*(const struct seen_binary *const *)a)->size,
			(*(const struct seen_binary *const *)b)->size);
}

/* If they do not all fit, a huge one costs no other its place. */
struct tally_error *hits_keep(struct hits *hits, struct record_outcome *outcome)
{
	const struct holds *holds = &hits->holds;
	VEC(const struct seen_binary *) wanted = { 0 };
	VEC_EACH(value, &hits->binaries.all.values) {
		const struct seen_binary *binary = *value;
		if (binary->hit && binary->key.size && !binary->file.kernel)
			TRY_ALLOC(VEC_PUSH(&hits->arena, &wanted, binary));
	}
	VEC_SORT(&wanted, smallest_first);
	VEC_EACH(binary, &wanted)
		outcome->binaries_kept += binaries_keep(&hits->binaries, *binary);
	jits_keep(&hits->jits);
	if (holds->bytes_stored)
		TRY(error_ignore_unless_memory(cache_trim(CACHE_LIMIT)));
	if (!holds->failures)
		return NULL;
	return note_choice(outcome, holds->first_failure->remedy,
			   "%zu of the binaries could not be kept for later reports: %s",
			   holds->failures, holds->first_failure->cause);
}

/* Readers give a path's id to every mapping of that path that has none of its own. */
static bool would_mislead(const struct hits *hits, const struct seen_binary *binary)
{
	VEC_EACH(value, &hits->binaries.all.values) {
		const struct seen_binary *other = *value;
		if (other->hit && other->unlabelled && other != binary &&
		    text_equal(other->file.path, binary->file.path) &&
		    !build_id_equal(other->file.id, binary->file.id))
			return true;
	}
	return false;
}

/* Its record does not say which file in the cache is its own. */
static bool needs_note(const struct hits *hits, const struct hit_map *map)
{
	const struct seen_binary *binary = map->binary;
	return hits->jits.keeps && binary->hit && binary->unlabelled && binary->key.size &&
	       *binary->file.path == '/' && (map->time || !binary->file.id.size);
}

struct tally_error *hits_conclude(struct hits *hits, struct preface *preface)
{
	TRY_ALLOC(!hits->out_of_memory);
	page_vec pages = { 0 };
	for (size_t i = 0; hits->pages.slots && i <= hits->pages.mask; i++)
		if (hits->pages.slots[i].index_after)
			TRY_ALLOC(VEC_PUSH(&hits->arena, &pages, hits->pages.slots[i].key));
	VEC_SORT(&pages, by_value);
	VEC_EACH(map, &hits->maps) {
		bool all_of_process =
			lookup_find(&hits->processes, (uint64_t)map->pid, 0) != NO_INDEX;
		bool hit = all_of_process || holds_any(map, &pages);
		map->binary->hit |= hit;
		if (map->jit)
			map->jit->hit |= hit;
	}
	VEC_EACH(map, &hits->maps)
		if (needs_note(hits, map))
			writer_add_change(hits->writer,
					  &(struct change){ CHANGE_COPY, map->time, map->pid,
							    .start = map->start,
							    .id = map->binary->key });
	jits_conclude(&hits->jits);
	VEC_EACH(value, &hits->binaries.all.values) {
		const struct seen_binary *binary = *value;
		if (binary->hit && binary->file.id.size && !would_mislead(hits, binary))
			TRY_ALLOC(VEC_PUSH(&hits->arena, &preface->files, binary->file));
	}
	return NULL;
}
