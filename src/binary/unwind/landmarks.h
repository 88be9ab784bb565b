/* What a few bytes of code tell an unwinder. Addresses are the image's own. */
#pragma once

#include "binary/symbols/image.h"

/* As every true return address does. */
bool follows_call(const struct image *image, uint64_t address);

/* Whether the code at @address asks the kernel to end a signal handler. Not on 32-bit x86. */
bool returns_from_signal(const struct image *image, uint64_t address);

/* Whether @address is in the few instructions with which a program or a thread begins. */
bool begins_thread(const struct image *image, uint64_t address);

/* How far before @address x86 code last pushes its frame pointer and sets it; 0 if not nearby. */
size_t x86_distance_to_prologue(const struct image *image, uint64_t address);

enum {
	PROLOGUE_BYTES = 16,
};

/*
 * For x86-64 code that keeps a frame pointer, but has yet to set it or has just put it back: how
 * far the return address is above the stack pointer. Otherwise -1.
 */
int x86_outside_frame(const uint8_t code[PROLOGUE_BYTES]);

/* Whether the last of HotSpot's prologues in @code saves the frame pointer without setting it. */
bool x86_last_prologue_borrows(const uint8_t *code, size_t size);
