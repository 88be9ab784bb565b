/* Counts more events than there are counters in one run, by giving the passes turns. */
#pragma once

#include "engine/experiment.h"
#include "engine/interference.h"

struct rotor;

/* @meter has all passes open, and is about to start. @pid is the process to keep away from. */
FALLIBLE rotor_new(struct meter *meter, const struct interference *interference,
		   const struct supervisor *supervisor, pid_t pid, struct rotor **rotor);

/* These three accept NULL. */
uint64_t rotor_deadline(const struct rotor *rotor);
void rotor_turn_if_due(struct rotor *rotor);
void rotor_free(struct rotor *rotor);

/*
 * After the meter's last read: puts estimates in place of the counts that rotated, and corrects
 * those that the turns disturbed. Gives the number of turns.
 */
size_t rotor_finish(struct rotor *rotor, const struct account *accounts, uint64_t watched,
		    struct result *counts, struct result *usage);
