/* mem:ADDRESS[/LENGTH][:ACCESS][:MODIFIERS] */
#include <ctype.h>
#include <linux/hw_breakpoint.h>

#include "events/resolve.h"

static bool parse_access(const char *letters, uint32_t *type)
{
	uint32_t parsed = 0;
	for (; *letters; letters++) {
		int letter = tolower((unsigned char)*letters);
		if (!strchr("rwx", letter))
			return false;
		parsed |= letter == 'r'	  ? HW_BREAKPOINT_R
			  : letter == 'w' ? HW_BREAKPOINT_W
					  : HW_BREAKPOINT_X;
	}
	if (!parsed || (parsed & HW_BREAKPOINT_X && parsed != HW_BREAKPOINT_X))
		return false;
	*type = parsed;
	return true;
}

/* What the kernel wants for an instruction; on Arm, each is four bytes. */
#ifdef __x86_64__
#define INSTRUCTION_LENGTH sizeof(long)
#else
#define INSTRUCTION_LENGTH HW_BREAKPOINT_LEN_4
#endif

struct tally_error *resolve_breakpoint(struct resolver *resolver, struct word specification)
{
	char *rest = arena_copy(resolver->arena, specification.text + strlen("mem:"));
	TRY_ALLOC(rest);
	char *length = strsep(&rest, ":"), *address = strsep(&length, "/");

	struct event_code code = { .type = PERF_TYPE_BREAKPOINT,
				   .breakpoint_type = HW_BREAKPOINT_RW };
	unsigned modifiers = 0;
	bool understood = text_to_u64(address, 0, &code.config[1]);
	for (char *part; understood && (part = strsep(&rest, ":"));)
		understood = parse_access(part, &code.breakpoint_type) ||
			     event_parse_modifiers(part, strlen(part), &modifiers);
	code.config[2] =
		code.breakpoint_type == HW_BREAKPOINT_X ? INSTRUCTION_LENGTH : HW_BREAKPOINT_LEN_4;
	if (length)
		understood &= text_to_u64(length, 0, &code.config[2]) && code.config[2] >= 1 &&
			      code.config[2] <= HW_BREAKPOINT_LEN_8;
	if (!understood)
		return resolver_blame(
			resolver, specification,
			error_advise(
				error_new(TALLY_ERROR_INVALID, "cannot understand this breakpoint"),
				"write mem:ADDRESS[/1|2|4|8][:r|w|rw|x], as in mem:0x404028/8:w"));

	struct event *event;
	TRY(resolver_add(resolver, SOURCE_BREAKPOINT, &event));
	event->modifiers = modifiers;
	return resolver_add_code(resolver, event, code);
}
