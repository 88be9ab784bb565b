/* From a process's addresses to modules, functions and places, each made when first hit. */
#include "base/text.h"
#include "binary/symbols/search.h"
#include "sample/samples/index.h"

/* Compared as bytes. */
struct module_key {
	const char *path;
	int32_t jit_pid; /* if there is no path */
	struct build_id id, kept;
	bool kernel, outdated;
};

static bool is_made_at_run_time(const struct mapped *mapped)
{
	return mapped->executable && !mapped->kernel && !mapped->id.size && !mapped->kept &&
	       path_is_fileless(mapped->path);
}

static struct build_id id_of(const struct recording *recording, const struct mapped *mapped)
{
	if (mapped->id.size)
		return mapped->id;
	const char *path = text_after(mapped->path, KERNEL_PATH) ? KERNEL_PATH : mapped->path;
	const struct recorded_file *file = recording_find_file(recording, path);
	return file ? file->id : (struct build_id){ 0 };
}

static const char *path_of_jit_map(struct sample_sums *sums, int32_t pid)
{
	const struct recorded_file *file = recording_find_symbol_map(&sums->recording, pid);
	return file ? file->path : arena_printf(&sums->arena, "/tmp/perf-%d.map", pid);
}

static struct tally_error *find_module(struct sample_sums *sums, const struct module_key *key,
				       const struct mapped *mapped, uint32_t *found)
{
	TRY(dictionary_add_n(&sums->index->modules, key, sizeof(*key), found));
	if (*found < sums->modules.count)
		return NULL;
	struct wanted wanted = {
		sums->index->request.search,
		&sums->recording,
		key->path ?: path_of_jit_map(sums, key->jit_pid),
		key->id,
		key->kernel,
		key->outdated,
		mapped->start,
		mapped->offset,
	};
	wanted.kept = !key->path && mapped->jit_kept ? *mapped->jit_kept
						     : (struct kept_copy){ key->kept };
	VEC_EACH(dump, &sums->index->history.jitdumps)
		if (!key->path && (*dump)->pid == key->jit_pid &&
		    (*dump)->jit_kept == mapped->jit_kept) {
			wanted.jitdump = (*dump)->path;
			wanted.jitdump_time = (*dump)->time;
		}
	uint32_t runtime = lookup_find(&sums->index->history.runtimes, (uint32_t)key->jit_pid, 0);
	wanted.runtime = key->path || runtime == NO_INDEX ? RUNTIME_NONE : runtime;
	TRY_ALLOC(wanted.path && VEC_PUSH(&sums->arena, &sums->modules, NULL));
	return module_open(&wanted, VEC_LAST(&sums->modules));
}

static bool is_outdated(const struct sample_sums *sums, const struct mapped *mapped)
{
	const struct sample_sums_index *index = sums->index;
	return binary_is_outdated(&index->request.search, &sums->recording, mapped->path,
				  mapped->number,
				  mapped->time ? index->history.last_time - mapped->time : 0);
}

struct tally_error *places_module(struct sample_sums *sums, struct mapped *mapped, uint32_t *module)
{
	if (mapped->module == NO_INDEX) {
		struct module_key key;
		memset(&key, 0, sizeof(key));
		const struct recorded_file *file =
			recording_find_file(&sums->recording, mapped->path);
		if (is_made_at_run_time(mapped) && !(file && file->symbols.count)) {
			key.jit_pid = mapped->pid;
			if (mapped->jit_kept)
				key.kept = mapped->jit_kept->key;
		} else {
			key.path = mapped->path;
			key.id = id_of(&sums->recording, mapped);
			if (!key.id.size && mapped->kept)
				key.kept = mapped->kept->key;
			key.kernel = mapped->kernel;
			key.outdated = !key.id.size && !key.kernel && is_outdated(sums, mapped);
		}
		TRY(find_module(sums, &key, mapped, &mapped->module));
	}
	*module = mapped->module;
	return NULL;
}

static struct tally_error *find_function(struct sample_sums *sums, uint32_t module,
					 uint64_t address, uint32_t *found)
{
	struct function function = { sums->modules.items[module] };
	TRY(module_symbol(function.module, address, &function.symbol));
	const struct symbol *name = function.symbol;
	if (!name)
		TRY(module_unnamed_function(function.module, address, &function.symbol));
	TRY_ALLOC(
		lookup_number(&sums->index->functions, (uintptr_t)function.symbol, module, found));
	if (*found < sums->functions.count)
		return NULL;
	if (function.symbol && !name)
		TRY(module_symbol(function.module, function.symbol->start, &name));
	function.named = name;
	TRY_ALLOC(VEC_PUSH(&sums->arena, &sums->functions, function));
	return NULL;
}

static struct tally_error *find_place(struct sample_sums *sums, uint32_t module, uint64_t address,
				      uint32_t *found)
{
	struct sample_sums_index *index = sums->index;
	struct place place = { address };
	if (index->request.whole_functions)
		TRY(find_function(sums, module, address, found));
	else
		TRY_ALLOC(lookup_number(&index->places, address, module, found));
	if (*found < sums->places.count)
		return NULL;

	if (index->request.whole_functions) {
		const struct symbol *symbol = VEC_LAST(&sums->functions)->symbol;
		place = (struct place){ symbol ? symbol->start : 0, *found };
	} else {
		TRY(find_function(sums, module, address, &place.function));
	}
	TRY_ALLOC(LARGE_PUSH(&sums->places, place) &&
		  LARGE_PUSH(&index->outermost_stacks, NO_INDEX));
	return NULL;
}

struct tally_error *places_in_module(struct sample_sums *sums, struct mapped *mapped,
				     uint64_t own_address, uint32_t *place)
{
	uint32_t module;
	TRY(places_module(sums, mapped, &module));
	return find_place(sums, module, own_address, place);
}

struct tally_error *places_find_anew(struct sample_sums *sums, const struct space *space,
				     uint64_t address, struct recent_place *recent)
{
	uint32_t place = NOWHERE;
	bool lasting = true;
	struct mapped *mapped = space_find(space, address);
	if (mapped) {
		uint32_t module;
		TRY(places_module(sums, mapped, &module));
		const struct module *code = sums->modules.items[module];
		uint64_t own =
			module_is_jit(code)
				? module_locate_jit(code, address, sums->index->time, &lasting)
				: module_locate(code, address, mapped->start, mapped->offset);
		TRY(find_place(sums, module, own, &place));
	}
	*recent = (struct recent_place){ space, address, place, !lasting };
	return NULL;
}

struct tally_error *places_start(struct sample_sums *sums)
{
	static const struct module_key unknown = { "[unknown]" };
	uint32_t module, nowhere;
	TRY(find_module(sums, &unknown, &(struct mapped){ 0 }, &module));
	return find_place(sums, module, 0, &nowhere);
}
