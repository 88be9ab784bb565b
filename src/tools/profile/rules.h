/* The rules that make findings. */
#pragma once

#include "tools/profile/inquiry.h"

/* In nanoseconds. */
#define SHORT_RUN 6e6
#define LEAST_WAIT 5e6

/* In the order in which they must be applied. */
void find_hot_code(struct inquiry *inquiry);
void find_locking(struct inquiry *inquiry);
void find_overheads(struct inquiry *inquiry);
void find_stalls(struct inquiry *inquiry);
void find_waiting(struct inquiry *inquiry);
void find_noise(struct inquiry *inquiry);
void find_flatness(struct inquiry *inquiry);

/* For a limit of `perftally loops`. */
const char *loop_advice(const char *limit);
