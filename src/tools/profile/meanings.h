/* What a stack waits in, and what task its thread has, judged by the names of its functions. */
#pragma once

#include "sample/waits/timetable.h"
#include "tools/profile/stacks.h"

/* @known saves time: it has an entry for each of the stacks' frames, zeroed at first; or is NULL.
 */
enum wait_kind wait_kind_of(const struct call_stack *stack, uint16_t *known);
struct meaning meaning_of_stack(const struct call_stack *stack, uint16_t *known);
