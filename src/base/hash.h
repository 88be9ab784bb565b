/* uthash, set to survive a lack of memory. */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* Whether HASH_ADD() had the memory. */
#define HASH_ADDED(entry) ((entry)->hh.tbl != NULL)
