/* The simulated machine, for tests that link it. sim.c describes machines, scenarios and work. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A program that does not call this gets the machine that its environment names. */
void sim_start(const char *machine, const char *scenario);

/* Carries out more statements of a scenario. */
void sim_apply(const char *scenario);

/* The calling thread works through one phase, on the CPU where it is. */
void sim_work(const char *phase);

/* Both give the number of events and children that were never freed. */
size_t sim_restart(const char *scenario); /* with the same files, which is much quicker */
size_t sim_stop(void);

/* Whether a call has failed because the scenario said so. */
bool sim_has_failed(void);
