#include "binary/symbols/frames.h"

#include <dwarf.h>
#include <errno.h>

const struct frame_layout *frame_layout_of(unsigned machine)
{
	static const struct frame_layout layouts[] = {
		{ EM_X86_64, 17, .stack_pointer = 7, .frame_pointer = 6, .return_address = 16,
		  .word = 8 },
		{ EM_386, 9, .stack_pointer = 4, .frame_pointer = 5, .return_address = 8,
		  .word = 4 },
		{ EM_AARCH64, 32, .stack_pointer = 31, .frame_pointer = 29, .return_address = 30,
		  .word = 8 },
	};
	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		if (layouts[i].machine == machine)
			return &layouts[i];
	return NULL;
}

static bool keep_expression(struct arena *arena, const Dwarf_Op *operations, size_t count,
			    struct frame_expression *kept)
{
	Dwarf_Op *copy = arena_array(arena, count, sizeof(*copy));
	if (copy)
		*kept = (struct frame_expression){ memcpy(copy, operations, count * sizeof(*copy)),
						   count };
	return copy;
}

static struct tally_error *read_registers(struct arena *arena, const struct libdw *call,
					  Dwarf_Frame *frame, const struct frame_layout *layout,
					  struct frame_rule *rule)
{
	struct register_rule found[FRAME_REGISTERS], *kept;
	for (uint8_t number = 0; number < layout->count; number++) {
		Dwarf_Op room[3], *operations;
		size_t count;
		if (call->dwarf_frame_register(frame, number, room, &operations, &count)) {
			TRY_ALLOC(errno != ENOMEM);
			continue;
		}
		/* No operations but a pointer means undefined; libdw says that of scratch registers
		 * too. */
		rule->outermost |= number == layout->return_address && !count && operations;
		if (!count || (number == layout->stack_pointer && !rule->signal))
			continue;
		struct register_rule *saved = &found[rule->count++];
		*saved = (struct register_rule){ number };
		if (count == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
		    operations[1].atom == DW_OP_plus_uconst)
			saved->offset = (int32_t)operations[1].number;
		else
			TRY_ALLOC(keep_expression(arena, operations, count, &saved->expression));
	}
	TRY_ALLOC(ARENA_NEW(arena, kept, rule->count));
	rule->registers = memcpy(kept, found, rule->count * sizeof(*kept));
	return NULL;
}

struct tally_error *frames_from_table(struct debug_data *data, Dwarf_CFI *table, unsigned machine,
				      uint64_t address, const struct frame_rule **rule)
{
	const struct libdw *call = &data->call;
	const struct frame_layout *layout = frame_layout_of(machine);
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *operations;
	size_t count;
	bool signal;
	*rule = NULL;
	errno = 0;
	if (!layout || !table || call->dwarf_cfi_addrframe(table, address, &frame) ||
	    call->dwarf_frame_info(frame, NULL, NULL, &signal) != layout->return_address ||
	    call->dwarf_frame_cfa(frame, &operations, &count) || !count)
		return errno == ENOMEM ? error_no_memory() : NULL;
	struct frame_rule *made;
	TRY_ALLOC(ARENA_NEW(&data->arena, made, 1) &&
		  keep_expression(&data->arena, operations, count, &made->cfa));
	made->signal = signal;
	TRY(read_registers(&data->arena, call, frame, layout, made));
	*rule = made;
	return NULL;
}

struct tally_error *frames_from_image(struct debug_data *data, const struct image *image,
				      uint64_t address, const struct frame_rule **rule)
{
	if (!data->eh_frame_tried) {
		errno = 0;
		data->eh_frame = data->call.dwarf_getcfi_elf(image->elf);
		TRY_ALLOC(data->eh_frame || errno != ENOMEM);
		data->eh_frame_tried = true;
	}
	return frames_from_table(data, data->eh_frame, image->header.e_machine, address, rule);
}

const struct register_rule *frame_rule_for(const struct frame_rule *rule, unsigned number)
{
	for (size_t i = 0; i < rule->count; i++)
		if (rule->registers[i].number == number)
			return &rule->registers[i];
	return NULL;
}
