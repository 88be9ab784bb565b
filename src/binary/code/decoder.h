/* Bytes to instructions, for x86-64 and arm64 on any host. */
#pragma once

#include "base/error.h"
#include "binary/code/instruction.h"

struct decoder;

/* @machine is an ELF header's, such as EM_X86_64. */
bool decoder_knows(unsigned machine);

/* Loads capstone, which takes a few milliseconds: keep the decoder. */
FALLIBLE decoder_new(struct decoder **decoder);
void decoder_free(struct decoder *decoder); /* takes NULL */

/*
 * The instruction at the start of @bytes, of which there is at least one, for a @machine that the
 * decoder knows. What cannot be decoded has TRAIT_UNDECODED, and still a size.
 */
void decoder_read(struct decoder *decoder, unsigned machine, const uint8_t *bytes, size_t size,
		  uint64_t address, struct instruction *instruction);

/* The text of the instruction that was read last, until the next is. x86 has Intel's syntax. */
const char *decoder_mnemonic(const struct decoder *decoder);
const char *decoder_operands(const struct decoder *decoder);
