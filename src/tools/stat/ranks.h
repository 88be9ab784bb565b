/* Counting as one rank of a job, or in one pass of a saved plan: what others count is left out. */
#pragma once

#include "tools/stat/result.h"

/* Why an event is not counted here, though nothing is wrong. */
extern const struct reason left_to_leader, left_to_pass;
bool stat_is_left_to_others(struct reason reason);
void stat_leave_to_others(struct event *event, struct reason reason);

/* A rank cannot run the command again, as it would have to if it @drills. */
FALLIBLE stat_refuse_reruns(const struct stat_request *request, bool drills);

/* Whether all the ranks of a node would count the same. Only the first does. */
bool stat_is_of_node(const struct stat_result *stat, const struct event *event);
void stat_share_node(struct stat_result *stat);
