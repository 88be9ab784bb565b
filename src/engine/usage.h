/* Readings from the kernel's own accounts of a command, which need no permission. */
#pragma once

#include "events/event.h"
#include "host/child.h"

struct reading usage_reading(const struct child *child, enum usage_field field);

/*
 * Whether the command used clearly more CPU time than the @watched nanoseconds that its counters
 * saw. Nothing else shows that the kernel detached them from one of its processes.
 */
bool usage_shows_lost_counters(const struct usage *usage, uint64_t watched, bool suspected);
