/* Bytes to instructions, for x86-64 and arm64 on any host. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "binary/code/instruction.h"

struct decoder;
struct module;

/* @machine is an ELF header's, such as EM_X86_64. */
bool decoder_knows(unsigned machine);

/* Makes one, unless *@decoder is there. Loading capstone takes a few milliseconds: keep it. */
FALLIBLE decoder_need(struct decoder **decoder);
void decoder_free(struct decoder *decoder); /* takes NULL */

/*
 * The instruction at the start of @bytes, of which there is at least one, for a @machine that the
 * decoder knows. What cannot be decoded has TRAIT_UNDECODED, and still a size. False without
 * memory.
 */
bool decoder_read(struct decoder *decoder, unsigned machine, const uint8_t *bytes, size_t size,
		  uint64_t address, struct instruction *instruction);

/* The same in @module, with decoder_need(). The size is 0 if the code there cannot be read. */
FALLIBLE decoder_read_module(struct decoder **decoder, const struct module *module,
			     uint64_t address, struct instruction *instruction);

/* Of the instruction that was read last, until the next is. */
const char *decoder_mnemonic(const struct decoder *decoder);

/* The instruction at @address, which has bytes; x86 in Intel's syntax. NULL without memory. */
const char *decoder_text(struct decoder *decoder, const struct module *module, uint64_t address,
			 struct arena *arena);
