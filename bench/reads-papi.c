/* reads-papi [EVENT EVENT]: as reads.c, for PAPI. Without events, a region with PAPI_EVENTS. */
#include <err.h>
#include <papi.h>

#include "calls.h"

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", PAPI_strerror(result));
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		TIME_CALLS(check(PAPI_hl_region_begin("empty"));
			   check(PAPI_hl_region_end("empty")));
		return 0;
	}
	int set = PAPI_NULL;
	long long values[2];
	check(PAPI_library_init(PAPI_VER_CURRENT));
	const PAPI_component_info_t *component = PAPI_get_component_info(0);
	if (component && component->disabled)
		errx(1, "%s", component->disabled_reason);
	check(PAPI_create_eventset(&set));
	check(PAPI_add_named_event(set, argv[1]));
	check(PAPI_add_named_event(set, argv[2]));
	check(PAPI_start(set));
	TIME_CALLS(check(PAPI_read(set, values)));
	return 0;
}
