/* Makes a profile of a plain recording, in a folder that is gone afterwards. */
#pragma once

#include "tools/profile/diagnosis.h"

/* As diagnosis_make(), but @path may also be a recording. */
FALLIBLE digest_diagnose(struct diagnosis *made, struct arena *arena, const char *path);
