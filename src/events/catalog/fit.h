/* Whether an import is sound together with what it is to lie over. */
#pragma once

#include "events/catalog/collection.h"

/* @imports is the path of a file that has @added first. */
FALLIBLE check_fit(const struct collection *added, const char *imports);
