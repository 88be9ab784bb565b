/* From a process's addresses to modules, functions and places, each made when first hit. */
#include "base/hash.h"
#include "sample/samples/index.h"

struct module_key {
	const char *path;
	int32_t jit_pid; /* if there is no path */
	struct build_id id;
	bool kernel, outdated;
};

struct module_entry {
	struct module_key key;
	uint32_t module;
	UT_hash_handle hh;
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool is_made_at_run_time(const struct mapped *mapped)
{
	static const char fileless[][16] = { "//anon",	"/dev/zero", "/anon_hugepage", "/SYSV",
					     "/memfd:", "[heap]",    "[stack",	       "[anon:" };
	for (size_t i = 0; i < COUNT_OF(fileless); i++)
		if (starts_with(mapped->path, fileless[i]))
			return mapped->executable && !mapped->kernel;
	return false;
}

static struct build_id id_of(const struct recording *recording, const struct mapped *mapped)
{
	if (mapped->id.size)
		return mapped->id;
	const char *path = starts_with(mapped->path, KERNEL_PATH) ? KERNEL_PATH : mapped->path;
	const struct recorded_file *file = recording_find_file(recording, path);
	return file ? file->id : (struct build_id){ 0 };
}

static const char *path_of_jit_map(struct profile *profile, int32_t pid)
{
	const struct recorded_file *file = recording_find_symbol_map(&profile->recording, pid);
	return file ? file->path : arena_printf(&profile->arena, "/tmp/perf-%d.map", pid);
}

static struct tally_error *add_module(struct profile *profile, const struct module_key *key)
{
	const char *path = key->path ?: path_of_jit_map(profile, key->jit_pid);
	TRY_ALLOC(path && VEC_PUSH(&profile->arena, &profile->modules, NULL));
	struct tally_error *error =
		module_new(&profile->index->request.search, &profile->recording, path, key->id,
			   key->kernel, VEC_LAST(&profile->modules));
	profile->modules.count -= error != NULL;
	if (!error && key->outdated)
		module_outdate(*VEC_LAST(&profile->modules));
	return error;
}

static bool is_outdated(const struct profile *profile, const struct mapped *mapped)
{
	const struct profile_index *index = profile->index;
	return binary_is_outdated(&index->request.search, &profile->recording, mapped->path,
				  mapped->number,
				  mapped->time ? index->history.last_time - mapped->time : 0);
}

struct tally_error *places_module(struct profile *profile, struct mapped *mapped, uint32_t *module)
{
	if (mapped->module == NO_INDEX) {
		struct module_key key;
		memset(&key, 0, sizeof(key));
		const struct recorded_file *file =
			recording_find_file(&profile->recording, mapped->path);
		if (is_made_at_run_time(mapped) && !(file && file->symbols.count)) {
			key.jit_pid = mapped->pid;
		} else {
			key.path = mapped->path;
			key.id = id_of(&profile->recording, mapped);
			key.kernel = mapped->kernel;
			key.outdated = !key.id.size && !key.kernel && is_outdated(profile, mapped);
		}
		struct module_entry *entry;
		HASH_FIND(hh, profile->index->modules, &key, sizeof(key), entry);
		if (!entry) {
			TRY_ALLOC(ARENA_NEW(&profile->arena, entry, 1));
			memcpy(&entry->key, &key, sizeof(key));
			entry->module = (uint32_t)profile->modules.count;
			TRY(add_module(profile, &key));
			HASH_ADD(hh, profile->index->modules, key, sizeof(key), entry);
			TRY_ALLOC(HASH_ADDED(entry));
		}
		mapped->module = entry->module;
	}
	*module = mapped->module;
	return NULL;
}

static struct tally_error *find_function(struct profile *profile, uint32_t module, uint64_t address,
					 uint32_t *found)
{
	struct profile_index *index = profile->index;
	struct function function = { profile->modules.items[module] };
	if (module != UNKNOWN_MODULE)
		function.symbol = module_function(function.module, address);
	TRY_ALLOC(lookup_number(&index->functions, (uintptr_t)function.symbol, module, found));
	if (*found == profile->functions.count)
		TRY_ALLOC(VEC_PUSH(&profile->arena, &profile->functions, function) &&
			  VEC_PUSH(&profile->arena, &index->roles, ROLE_UNTRIED));
	return NULL;
}

static struct tally_error *find_place(struct profile *profile, uint32_t module, uint64_t address,
				      uint32_t *found)
{
	struct profile_index *index = profile->index;
	struct place place = { address };
	if (index->request.whole_functions)
		TRY(find_function(profile, module, address, found));
	else
		TRY_ALLOC(lookup_number(&index->places, address, module, found));
	if (*found < profile->places.count)
		return NULL;

	if (index->request.whole_functions) {
		const struct symbol *symbol = VEC_LAST(&profile->functions)->symbol;
		place = (struct place){ symbol ? symbol->start : 0, *found };
	} else {
		TRY(find_function(profile, module, address, &place.function));
	}
	TRY_ALLOC(LARGE_PUSH(&profile->places, place) &&
		  LARGE_PUSH(&index->outermost_stacks, NO_INDEX));
	return NULL;
}

struct tally_error *places_find_anew(struct profile *profile, const struct space *space,
				     uint64_t address, struct recent_place *recent)
{
	uint32_t place = NOWHERE;
	struct mapped *mapped = space_find(space, address);
	if (mapped) {
		uint32_t module;
		TRY(places_module(profile, mapped, &module));
		uint64_t own = module_locate(profile->modules.items[module], address, mapped->start,
					     mapped->offset);
		TRY(find_place(profile, module, own, &place));
	}
	*recent = (struct recent_place){ space, address, place };
	return NULL;
}

struct tally_error *places_start(struct profile *profile)
{
	TRY(add_module(profile, &(struct module_key){ "[unknown]" }));
	uint32_t nowhere;
	return find_place(profile, UNKNOWN_MODULE, 0, &nowhere);
}

void places_free(struct profile *profile)
{
	HASH_CLEAR(hh, profile->index->modules);
	VEC_EACH(module, &profile->modules)
		module_free(*module);
}

const char *profile_function_name(const struct profile *profile, uint32_t function)
{
	const struct function *named = &profile->functions.items[function];
	return named->symbol ? module_symbol_name(named->module, named->symbol) : "[unknown]";
}
