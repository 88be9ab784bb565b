#include "binary/symbols/lines.h"

#include <dwarf.h>
#include <errno.h>

#include "host/storage/storage.h"

enum {
	NESTING_LIMIT = 512,
};

#define NO_SCOPE UINT32_MAX

/* A function, or one place where it was inlined. */
struct scope {
	Dwarf_Die die;
	uint32_t caller;
	const char *name;    /* once it was asked for */
	unsigned first_line; /* likewise */
};

struct source_unit {
	Dwarf_Die die;	/* has the lines */
	Dwarf_Die tree; /* has the scopes; another one with split DWARF */
	bool split, indexed;
	const char *folder;
	VEC(struct scope) scopes;
	struct spans spans;
};

static const char *text_of(const struct libdw *call, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return call->dwarf_formstring(call->dwarf_attr_integrate(die, name, &attribute));
}

static bool number_of(const struct libdw *call, Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
	Dwarf_Attribute attribute;
	return !call->dwarf_formudata(call->dwarf_attr_integrate(die, name, &attribute), number);
}

/* Linkers move the code that they discard to the address 0. False without memory. */
static bool add_ranges(const struct libdw *call, Dwarf_Die *die, struct spans *spans, size_t item)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;
	errno = 0;
	while ((at = call->dwarf_ranges(die, at, &base, &start, &end)) > 0)
		if (start && start < end && !spans_add(spans, start, end, item))
			return false;
	return !at || errno != ENOMEM;
}

/* By the units' own ranges, since clang writes no .debug_aranges. */
static struct tally_error *index_units(struct lines *lines, const struct debug_data *data)
{
	const struct libdw *call = &data->call;
	lines->indexed = true;
	Dwarf_CU *at = NULL;
	uint8_t type;
	for (Dwarf_Die die;;) {
		errno = 0;
		int failed = call->dwarf_get_units(data->dwarf, at, &at, NULL, &type, &die, NULL);
		TRY_ALLOC(!failed || errno != ENOMEM);
		if (failed)
			break;
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		struct source_unit unit = { die, die, .split = type == DW_UT_skeleton };
		TRY_ALLOC(VEC_PUSH(&lines->arena, &lines->units, unit) &&
			  add_ranges(call, &die, &lines->spans, lines->units.count - 1));
	}
	TRY_ALLOC(spans_finish(&lines->spans));
	return NULL;
}

static bool may_hold_code(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
	       tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static struct tally_error *index_scopes(struct arena *arena, const struct libdw *call,
					struct source_unit *unit, Dwarf_Die *parent,
					uint32_t caller, unsigned depth)
{
	Dwarf_Die die;
	if (depth == NESTING_LIMIT || call->dwarf_child(parent, &die))
		return NULL;
	do {
		int tag = call->dwarf_tag(&die);
		if (!may_hold_code(tag))
			continue;
		uint32_t inner = tag == DW_TAG_subprogram ? NO_SCOPE : caller;
		/* What is inlined in a discarded function keeps small addresses. */
		if (tag == DW_TAG_subprogram ||
		    (tag == DW_TAG_inlined_subroutine && caller != NO_SCOPE)) {
			size_t before = unit->spans.count;
			TRY_ALLOC(VEC_PUSH(arena, &unit->scopes, (struct scope){ die, inner }) &&
				  add_ranges(call, &die, &unit->spans, unit->scopes.count - 1));
			if (unit->spans.count > before)
				inner = (uint32_t)unit->scopes.count - 1;
			else
				unit->scopes.count--;
		}
		TRY(index_scopes(arena, call, unit, &die, inner, depth + 1));
	} while (!call->dwarf_siblingof(&die, &die));
	return NULL;
}

/* libdw opens the .dwo file itself, and would wait for ever on a FIFO. */
static struct tally_error *find_split_tree(struct arena *arena, const struct libdw *call,
					   struct source_unit *unit)
{
	const char *name = text_of(call, &unit->die, DW_AT_dwo_name)
				   ?: text_of(call, &unit->die, DW_AT_GNU_dwo_name);
	if (!name || (*name != '/' && !unit->folder))
		return NULL;
	if (*name != '/')
		TRY_ALLOC(name = arena_printf(arena, "%s/%s", unit->folder, name));
	AUTO_CLOSE int fd = host_open_regular(name);
	Dwarf_Die tree;
	if (fd >= 0 &&
	    !call->dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &tree, NULL, NULL, NULL) &&
	    tree.addr)
		unit->tree = tree;
	return NULL;
}

static struct tally_error *index_unit(struct arena *arena, const struct libdw *call,
				      struct source_unit *unit)
{
	unit->indexed = true;
	unit->folder = text_of(call, &unit->die, DW_AT_comp_dir);
	if (unit->split)
		TRY(find_split_tree(arena, call, unit));
	TRY(index_scopes(arena, call, unit, &unit->tree, NO_SCOPE, 0));
	TRY_ALLOC(spans_finish(&unit->spans));
	return NULL;
}

static struct tally_error *name_scope(const struct libdw *call, struct names *names,
				      struct scope *scope)
{
	Dwarf_Word line;
	scope->first_line =
		number_of(call, &scope->die, DW_AT_decl_line, &line) ? (unsigned)line : 0;
	const char *mangled = text_of(call, &scope->die, DW_AT_linkage_name)
				      ?: text_of(call, &scope->die, DW_AT_MIPS_linkage_name);
	if (mangled)
		TRY_ALLOC(scope->name = names_readable(names, mangled));
	if (scope->name == mangled)
		scope->name = text_of(call, &scope->die, DW_AT_name) ?: mangled;
	return NULL;
}

static void move_to_call(const struct libdw *call, struct source_unit *unit, struct scope *scope,
			 struct source_frame *frame)
{
	Dwarf_Files *files;
	Dwarf_Word file, line;
	frame->file = number_of(call, &scope->die, DW_AT_call_file, &file) &&
				      !call->dwarf_getsrcfiles(&unit->die, &files, NULL)
			      ? call->dwarf_filesrc(files, file, NULL, NULL)
			      : NULL;
	frame->line = number_of(call, &scope->die, DW_AT_call_line, &line) ? (unsigned)line : 0;
}

/* Ranges that start together are in the order of the tree, but a caller's may start later. */
static uint32_t innermost_scope(const struct source_unit *unit, uint64_t address)
{
	uint32_t best = NO_SCOPE;
	for (const struct span *span = spans_find(&unit->spans, address); span;
	     span = spans_outer(&unit->spans, span, address))
		if (best == NO_SCOPE || span->item > best)
			best = span->item;
	return best;
}

struct tally_error *lines_find(struct lines *lines, const struct debug_data *data,
			       struct names *names, uint64_t address, struct arena *arena,
			       source_frame_vec *frames)
{
	const struct libdw *call = &data->call;
	if (!lines->indexed)
		TRY(index_units(lines, data));
	/* Several units may claim a function of a header's. The linker kept the first one's. */
	const struct span *found = spans_find(&lines->spans, address);
	if (!found)
		return NULL;
	for (const struct span *at = found; (at = spans_outer(&lines->spans, at, address));)
		if (at->start == found->start)
			found = at;
	struct source_unit *unit = &lines->units.items[found->item];
	if (!unit->indexed)
		TRY(index_unit(&lines->arena, call, unit));

	struct source_frame frame = { .folder = unit->folder };
	errno = 0;
	Dwarf_Line *line = call->dwarf_getsrc_die(&unit->die, address);
	TRY_ALLOC(line || errno != ENOMEM);
	int number;
	if (line && !call->dwarf_lineno(line, &number)) {
		frame.file = call->dwarf_linesrc(line, NULL, NULL);
		frame.line = (unsigned)number;
	}
	for (uint32_t index = innermost_scope(unit, address);;) {
		struct scope *scope = index == NO_SCOPE ? NULL : &unit->scopes.items[index];
		if (scope && !scope->name)
			TRY(name_scope(call, names, scope));
		frame.function = scope ? scope->name : NULL;
		frame.first_line = scope ? scope->first_line : 0;
		TRY_ALLOC(VEC_PUSH(arena, frames, frame));
		if (!scope || (index = scope->caller) == NO_SCOPE)
			return NULL;
		move_to_call(call, unit, scope, &frame);
	}
}

void lines_free(struct lines *lines)
{
	VEC_EACH(unit, &lines->units)
		spans_free(&unit->spans);
	spans_free(&lines->spans);
	arena_free(&lines->arena);
	*lines = (struct lines){ 0 };
}
