/* Counting an Android app. Only root and the app's own user may; run-as makes us that user. */
#pragma once

#include "host/storage/output.h"
#include "tools/common/endings.h"

/*
 * Appends the processes of @package, once it has some; @on_wait is called if it has none yet. It is
 * an error if @stop_fd, unless that is 0, is readable first.
 */
FALLIBLE app_await(const char *package, int stop_fd, void (*on_wait)(const char *package),
		   struct arena *arena, int_vec *pids);

/*
 * Has a copy of perftally run as the app's user, called with the words of @command and then
 * @arguments. It writes its report to @file, a stream that is open; or NULL.
 */
FALLIBLE app_delegate(const char *package, const char *const *command, char *const *arguments,
		      struct output *file, struct ending *ending);
