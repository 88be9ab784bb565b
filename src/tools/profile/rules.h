/* The rules that make findings. */
#pragma once

#include "tools/profile/inquiry.h"

/* In nanoseconds. */
#define SHORT_RUN 6e6
#define LEAST_WAIT 5e6

/* In percent of the run. */
enum {
	LEAST_HOT = 5,
	LEAST_OVERHEAD = 10,
};

/* In the order in which they must be applied. */
void find_hot_code(struct inquiry *inquiry);
void find_waiting(struct inquiry *inquiry);
void find_locking(struct inquiry *inquiry);
void find_imbalance(struct inquiry *inquiry);
void find_overheads(struct inquiry *inquiry);
void find_stalls(struct inquiry *inquiry);
void find_noise(struct inquiry *inquiry);
void find_slow_process(struct inquiry *inquiry);
void find_flatness(struct inquiry *inquiry);

/* For a limit of `perftally loops`. */
const char *loop_advice(const char *limit);

/* NULL unless the user cannot be expected to change the code of @frame. */
const char *advice_for_others_code(const struct stack_frame *frame);

/* After all rules: says which process a finding is in, and how to get the line that it lacks. */
void complete_lead(struct inquiry *inquiry, struct lead *lead);
