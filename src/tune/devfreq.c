#include "tune/devfreq.h"

#include "host/files.h"

struct tally_error *devfreq_release_counters(struct journal *journal)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	string_vec devices = { 0 };
	host_list(&scratch, &devices, "/sys/class/devfreq");
	VEC_EACH(device, &devices) {
		char governor[64];
		const char *path =
			arena_printf(&scratch, "/sys/class/devfreq/%s/governor", *device);
		TRY_ALLOC(path);
		if (host_read(governor, sizeof(governor), "%s", path) &&
		    text_equal(governor, "mem_latency"))
			TRY(journal_set(journal, path, "performance"));
	}
	return NULL;
}
