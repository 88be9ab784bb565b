/* Processors by the names of their tables, as "sapphirerapids". */
#pragma once

#include "host/machine/cpu.h"

/* As cpu_id_parse(), but such a name gives the identifier of one processor that has it. */
FALLIBLE cpu_id_parse_or_look_up(const char *typed, struct cpu_id *id);
