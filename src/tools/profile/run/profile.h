/* Runs a command as often as it takes to fill a folder with all that can be measured here. */
#pragma once

#include "tools/common/endings.h"
#include "tools/profile/folder.h"
#include "tools/profile/run/request.h"

/* A zeroed one can be freed. Until then, no other profile can take its folder. */
struct profile_result {
	struct arena arena;
	struct folder folder;
	struct ending ending;
	bool has_results; /* in the folder, for diagnosis_make(); perhaps even after an error */
};

FALLIBLE profile_run(const struct profile_request *request, struct profile_result *result);
void profile_result_free(struct profile_result *result);
