/* What a program's environment asks of its regions, and the report at its exit. */
#pragma once

#include "lib/regions/store.h"
#include "lib/self/setup.h"

/* It lasts as long as the process, since other threads can be in regions while one exits. */
struct session {
	struct setup setup;
	struct store store;
	bool for_command; /* `perftally stat --regions` has made the store, and will report */
};

/* NULL if nobody is measuring, or if that is not possible, which has then been said. */
struct session *session_start(void);

/* Prints the report, if it is this process's to print. */
void session_end(void);
