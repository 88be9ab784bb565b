/* What the parts of `perftally stat` share. */
#pragma once

#include "counters/arrange.h"
#include "counters/survey.h"
#include "delivery.h"
#include "engine/experiment.h"
#include "metrics/derived.h"

struct stat_job {
	struct arena arena;

	/* From the command line. */
	struct delivery delivery;
	string_vec event_texts;
	struct experiment experiment;
	enum pinning pinning;
	bool strict, only_plan;

	struct machine machine;
	struct event_list events;
	struct survey survey;
	derivation_vec derivations;
	struct arrangement arrangement;
	struct outcome outcome;
	struct report report;
};

/* Default events that cannot be counted get no row, except to show that all counters are missing.
 */
bool stat_shows_event(const struct stat_job *job, const struct event *event);

/* These add to @job->report. */
void stat_report_counts(struct stat_job *job);
void stat_report_plan(struct stat_job *job);
void stat_note_setup(struct stat_job *job);
void stat_note_outcome(struct stat_job *job);
