/*
 * Rust's two ways to mangle a name: the legacy one, which looks like C++'s, and v0.
 *
 * Names come from files that anyone may have written, and neither library in Debian 12 can be
 * given a limit. libiberty 20230104 spins on "_RMINvC1a1fFGzzzzzzzzzz_EuEu" without calling back,
 * misprints constants of over 64 bits, and leaves a legacy name's non-ASCII letters escaped.
 * LLVM 14 has no legacy names, and aborts when references back make one too long for memory.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Writes the name without its hashes. False if it is not Rust's, or does not fit. */
bool rust_demangle(const char *name, size_t length, char *text, size_t size);
