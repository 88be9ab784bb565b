/* A mapfile.csv, which says what a folder has for which CPU: the Linux tree's, or intel/perfmon's.
 */
#pragma once

#include "events/catalog/reader.h"

/*
 * Reads what the mapfile in @folder names, as far as it is within @scope; and only for the chosen
 * identifier, if there is one.
 */
FALLIBLE read_mapfile(struct vendor_reader *reader, const char *folder, const char *scope);
