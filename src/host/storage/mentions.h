/* The files that a command line names. What a program does with them, we cannot know. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/*
 * Whether an argument is a name of @file, or has one in it as an option's value or a word of a
 * shell's script does. @name is the file's own, by which a shell may find it in PATH.
 */
bool command_mentions(char *const *argv, const struct stat *file, const char *name);
