/* Intel's hardware prefetchers: a set bit of MSR 0x1a4 switches one off. */
#include <inttypes.h>

#include "count/tune/settings.h"
#include "host/files.h"
#include "host/machine/cpu.h"
#include "host/sched.h"

#define MSR_FILE "/dev/cpu/%d/msr"

enum {
	L2_STREAM = 1 << 0,
	L2_ADJACENT_LINE = 1 << 1,
	L1_NEXT_LINE = 1 << 2,
	L1_STRIDE = 1 << 3,
};

/*
 * The models of family 6 for which Intel gives the bits: in "Disclosure of Hardware Prefetcher
 * Control on Some Intel Processors", and in its pepc tool. Elsewhere they may mean anything.
 */
static uint64_t documented_bits(struct tweaks *tweaks)
{
	static const uint8_t with_four[] = {
		0x1a, 0x1e, 0x1f, 0x2e, 0x25, 0x2c, 0x2f,	/* Nehalem, Westmere */
		0x2a, 0x2d, 0x3a, 0x3e,				/* Sandy Bridge, Ivy Bridge */
		0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56, /* Haswell, Broadwell */
		0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6, 0x66, /* Skylake to Cannon Lake */
		0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7,	/* Ice, Tiger and Rocket Lake */
		0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xaa, 0xac,	/* Alder, Raptor and Meteor Lake */
		0x8f, 0xcf, 0xad, 0xae,				/* Sapphire to Granite Rapids */
		0xaf, 0xb6,					/* Crestmont */
	};
	/* Goldmont and Tremont */
	static const uint8_t with_two[] = { 0x5c, 0x5f, 0x7a, 0x86, 0x96, 0x9c };
	struct cpu_model cpu = cpu_model_read(tweaks->misread);
	if (cpu.vendor != VENDOR_INTEL || cpu.family != 6 || cpu.model > UINT8_MAX)
		return 0;
	if (memchr(with_four, (int)cpu.model, sizeof(with_four)))
		return L2_STREAM | L2_ADJACENT_LINE | L1_NEXT_LINE | L1_STRIDE;
	return memchr(with_two, (int)cpu.model, sizeof(with_two)) ? L2_STREAM | L1_NEXT_LINE : 0;
}

struct tally_error *plan_prefetchers(struct tweaks *tweaks, const char *value)
{
	uint64_t bits = documented_bits(tweaks);
	if (!bits)
		return error_new(TALLY_ERROR_UNSUPPORTED, "no switch is documented for this CPU");
	struct cpus online;
	if (!host_read_cpus(tweaks->misread, &online, CPU_FOLDER "/online"))
		host_allowed_cpus(&online);
	CPU_EACH(cpu, &online) {
		if (!host_exists(tweaks->misread, MSR_FILE, cpu))
			return error_advise(
				error_new(TALLY_ERROR_UNSUPPORTED, "there is no " MSR_FILE, cpu),
				"sudo modprobe msr");
		TRY(tweaks_add(tweaks, value, MSR_FILE, cpu));
		struct knob_change *change = VEC_LAST(&tweaks->changes);
		uint64_t old = strtoull(change->old, NULL, 16);
		TRY_ALLOC(change->value = arena_printf(tweaks->arena, "0x%" PRIx64,
						       text_equal(value, "off") ? old | bits
										: old & ~bits));
	}
	return NULL;
}
