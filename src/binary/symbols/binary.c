#include "binary/symbols/binary.h"

#include <dwarf.h>
#include <sys/param.h>

#include "binary/symbols/bounds.h"
#include "binary/symbols/build_id.h"
#include "binary/symbols/cache.h"
#include "binary/symbols/frames.h"
#include "binary/symbols/symtab.h"
#include "host/files.h"

enum {
	FUNCTIONS_JUDGED = 1024,
	PROBES = 4, /* in each function */
	LONGEST_PROLOGUE = 1024,
	/* Start-up code and assembly do without, however the rest was built. */
	KEPT_PERCENT = 75,
	/* A program's own code can be a small part beside a library that keeps them, as Rust's
	 * does. */
	OMITTED_IN_A_ROW = 4,
};

struct build_id binary_build_id(const char *path)
{
	AUTO(image_close) struct image image;
	tally_error_free(image_open(&image, path));
	return image.id;
}

struct build_id binary_kernel_build_id(void)
{
	AUTO(arena_free) struct arena arena = { 0 };
	size_t size = 0;
	const char *notes = host_read_all(NULL, &arena, &size, "/sys/kernel/notes");
	return build_id_in_notes(notes, notes ? size : 0);
}

struct build_id binary_kernel_module_build_id(const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };
	size_t size = 0;
	const char *notes =
		host_read_all(NULL, &arena, &size, "/sys/module/%s/notes/.note.gnu.build-id", name);
	return build_id_in_notes(notes, notes ? size : 0);
}

struct tally_error *binary_keep(const char *path, struct build_id id)
{
	AUTO(image_close) struct image image;
	tally_error_free(image_open(&image, path));
	if (!build_id_equal(id, image.id))
		return NULL;
	return cache_put(id, "", (struct mapping){ (const char *)image.bytes, image.size },
			 CACHE_LIMIT);
}

struct judge {
	struct image image;
	struct debug_data data;
	struct bounds bounds;
};

static void judge_free(struct judge *judge)
{
	spans_free(&judge->bounds.functions);
	debug_data_close(&judge->data);
	image_close(&judge->image);
}

/* GCC's tables for arm64 count from the stack pointer either way, so look for "add x29, sp". */
static bool arm64_sets_frame_pointer(const struct image *image, const struct span *function)
{
	size_t size;
	uint32_t instruction;
	const uint8_t *code = image_bytes(image, function->start, &size);
	size = MIN(size, MIN(function->end - function->start, LONGEST_PROLOGUE));
	for (size_t at = 0; at + sizeof(instruction) <= size; at += sizeof(instruction)) {
		memcpy(&instruction, code + at, sizeof(instruction));
		if ((instruction & 0xffc003ff) == 0x910003fd)
			return true;
	}
	return false;
}

/* A function without a frame, as leaves often are, tells nothing. */
static enum frame_pointers judge_function(struct judge *judge, const struct frame_layout *layout,
					  const struct span *function)
{
	enum frame_pointers verdict = FRAME_POINTERS_UNKNOWN;
	for (uint64_t i = 1; i <= PROBES; i++) {
		const struct frame_rule *rule;
		uint64_t at =
			function->start + (function->end - function->start) * i / (PROBES + 1);
		tally_error_free(frames_from_image(&judge->data, &judge->image, at, &rule));
		if (!rule || rule->outermost || rule->cfa.operations->atom != DW_OP_bregx)
			continue;
		const Dwarf_Op *cfa = rule->cfa.operations;
		if (cfa->number == layout->frame_pointer)
			return FRAME_POINTERS_KEPT;
		if (layout->machine == EM_X86_64 ? cfa->number2 > 8
						 : !!frame_rule_for(rule, layout->return_address))
			verdict = FRAME_POINTERS_OMITTED;
	}
	return layout->machine == EM_AARCH64 && verdict == FRAME_POINTERS_OMITTED &&
			       arm64_sets_frame_pointer(&judge->image, function)
		       ? FRAME_POINTERS_KEPT
		       : verdict;
}

static struct tally_error *list_functions(struct judge *judge, const char *path)
{
	TRY(image_open(&judge->image, path));
	TRY(debug_data_bind(&judge->data));
	judge->bounds = bounds_of_image(&judge->data.call, &judge->image);
	return bounds_list(&judge->bounds);
}

enum frame_pointers binary_frame_pointers(const char *path)
{
	AUTO(judge_free) struct judge judge = { 0 };
	tally_error_free(list_functions(&judge, path));
	const struct frame_layout *layout = frame_layout_of(judge.image.header.e_machine);
	/* Go always keeps them, and its code is not in .eh_frame. */
	if (image_has(&judge.image, ".go.buildinfo"))
		return FRAME_POINTERS_KEPT;
	size_t count = judge.bounds.functions.count, kept = 0, judged = 0, in_a_row = 0;
	for (size_t i = 0; layout && i < count; i += count / FUNCTIONS_JUDGED + 1) {
		const struct span *function = &judge.bounds.functions.items[i];
		if (plt_holds(&judge.image, function->start))
			continue;
		enum frame_pointers verdict = judge_function(&judge, layout, function);
		judged += verdict != FRAME_POINTERS_UNKNOWN;
		kept += verdict == FRAME_POINTERS_KEPT;
		in_a_row = verdict == FRAME_POINTERS_KEPT
				   ? 0
				   : in_a_row + (verdict == FRAME_POINTERS_OMITTED);
		if (in_a_row == OMITTED_IN_A_ROW)
			return FRAME_POINTERS_OMITTED;
	}
	return !judged				     ? FRAME_POINTERS_UNKNOWN
	       : kept * 100 >= judged * KEPT_PERCENT ? FRAME_POINTERS_KEPT
						     : FRAME_POINTERS_OMITTED;
}
