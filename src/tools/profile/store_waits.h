/* Keeps in a profile's folder what only the order of events tells: who held up whom. */
#pragma once

#include "sample/waits/timetable.h"
#include "tools/report/recorded.h"

/* The @timetable has listened while the recording was loaded, and is used up. */
FALLIBLE save_waits(const char *folder, struct recorded *recorded, struct timetable *timetable);
