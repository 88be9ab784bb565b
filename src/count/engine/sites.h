/* Opens a meter's banks where an experiment's target is, and keeps up with changes to it. */
#pragma once

#include "count/engine/site_rows.h"

/* @command has yet to be executed; NULL if none is the target. */
FALLIBLE sites_open(struct sites *sites, const struct experiment *experiment, struct meter *meter,
		    struct bank_mode mode, const struct child *command);
void sites_free(struct sites *sites);

/* Starts or stops the meter, in such a way that no thread misses it. */
FALLIBLE sites_switch(struct sites *sites, bool on);

/* Is due when tracker_keep_up() would be. */
FALLIBLE sites_keep_up(struct sites *sites);
bool sites_lost_threads(const struct sites *sites); /* whose births we could not keep up with */

/* Takes the meter's snapshot, with each count in its own row. */
FALLIBLE sites_read(struct sites *sites);

/*
 * Gives new threads banks of their own. That goes before the read that ends an interval, so that
 * the next has all their work.
 */
FALLIBLE sites_take_in_threads(struct sites *sites);

/* At the start of an interval: those that are back. */
FALLIBLE sites_take_in_cpus(struct sites *sites);
