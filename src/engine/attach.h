/* Opens banks on the threads of processes that are running. */
#pragma once

#include "engine/sites.h"

FALLIBLE attach(struct sites *sites);

/* For banks that are not inherited: opens some on the threads that have none, and closes the
 * dead's. */
FALLIBLE attach_new_threads(struct sites *sites);
