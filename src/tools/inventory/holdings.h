/* What the holders' events come to, and what can be done about them. */
#pragma once

#include "base/cpus.h"
#include "count/holders/holders.h"
#include "report/report.h"

/* Those of a holder's events that differ only in their CPU. */
struct holding {
	const struct held_event *event; /* the first */
	size_t count;
	struct cpus cpus;
};

/* Steps a zeroed @holding through them, hardware first; false at the end. Reorders the events. */
bool holding_next(struct holder *holder, struct holding *holding);

/* Adds notes on who uses hardware counters, with remedies, and on what could not be seen. */
void holders_explain(const struct holders *holders, struct report *report);
