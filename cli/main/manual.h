/* perftally --manual COMMAND: the part of its page that the option table gives, in roff. */
#pragma once

#include "cli/common/command.h"

FALLIBLE manual_write(const char *name);
