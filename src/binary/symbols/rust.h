/* Rust's two ways to mangle a name: the legacy one, which looks like C++'s, and v0. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Writes the name without its hashes. False if it is not Rust's, or does not fit. */
bool rust_demangle(const char *name, size_t length, char *text, size_t size);
