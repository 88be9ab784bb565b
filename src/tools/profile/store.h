/* Keeps in a profile's folder what a recording says, so that findings need no binaries. */
#pragma once

#include "tools/profile/folder.h"
#include "tools/report/recorded.h"

/* Writes all @files but the recording and its summary. @from names the event, if there are more. */
FALLIBLE save_reports(const char *folder, struct recording_files files,
		      struct recorded_choice from);
