/* Plans: their report, in which they are saved, and one pass of them in each launch of a job. */
#pragma once

#include "tools/stat/result.h"

void stat_report_plan(const struct stat_result *stat, struct report *report);

/* Reads @saved->path, which must have @saved->pass, and appends the file's options to @options. */
FALLIBLE saved_plan_load(struct saved_plan *saved, struct arena *arena, string_vec *options);
NEVER_NULL FALLIBLE saved_plan_refuse(const struct saved_plan *saved, const char *why);

/* Once the events are settled: leaves out those of other passes, and adds the anchor. */
FALLIBLE stat_keep_to_pass(struct stat_result *stat);

/* Adds the fields by which merge joins the passes. */
void stat_describe_pass(const struct stat_result *stat, struct report *report);
