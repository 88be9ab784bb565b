/* Counts more events than there are counters in one run, by giving the passes turns. */
#pragma once

#include "count/engine/interference.h"

struct rotor;

/* @meter has all passes open. With an @interval, every pass gets several turns in each. */
FALLIBLE rotor_new(struct meter *meter, const struct interference *interference,
		   const struct supervisor *supervisor, uint64_t interval, struct rotor **rotor);

/* These three accept NULL. */
uint64_t rotor_deadline(const struct rotor *rotor);
void rotor_mark(struct rotor *rotor); /* starts a new interval */
void rotor_free(struct rotor *rotor);

FALLIBLE rotor_turn(struct rotor *rotor);

/* Brings the rows' ledgers up to the meter's last read. */
FALLIBLE rotor_catch_up(struct rotor *rotor);

/* Corrects what does not come from counters for the turns, and gives their number. */
size_t rotor_correct_usage(const struct rotor *rotor, struct results *results);
