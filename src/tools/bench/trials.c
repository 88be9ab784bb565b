#include "tools/bench/trials.h"

#include <math.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "host/machine/cpu.h"

struct tally_error *trials_identify_machine(struct trials *trials, struct machine *machine)
{
	struct arena *arena = &trials->arena;
	struct utsname system = { 0 };
	uname(&system);
	struct cpu_model model = cpu_model_read(&machine->misread);
	uint32_t midr = cpu_midr(&machine->misread, cpus_next(machine_online(machine), 0));
	trials->machine = (struct machine_identity){
		arena_copy(arena, system.machine),
		midr ? arena_printf(arena, "MIDR 0x%08x", midr)
		     : arena_printf(arena, "%s (family %u, model %u)", model.name, model.family,
				    model.model),
		arena_copy(arena, system.release),
		(unsigned)cpus_count(machine_online(machine)),
	};
	TRY_ALLOC(trials->machine.architecture && trials->machine.cpu && trials->machine.kernel);
	return machine_check(machine, NULL);
}

void trials_free(struct trials *trials)
{
	arena_free(&trials->arena);
}

size_t trials_find_metric(const struct trials *trials, const char *name)
{
	for (size_t i = 0; i < trials->metrics.count; i++)
		if (text_equal_any_case(trials->metrics.items[i].name, name))
			return i;
	return SIZE_MAX;
}

size_t trials_values(const struct trials *trials, size_t contender, size_t metric, double *values)
{
	size_t count = 0;
	VEC_EACH(round, &trials->rounds)
		if (!isnan((*round)[contender].values[metric]))
			values[count++] = (*round)[contender].values[metric];
	return count;
}
