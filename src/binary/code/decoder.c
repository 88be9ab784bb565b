/* The adapter for capstone. */
#include "binary/code/decoder.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <stdio.h>

#include "base/library.h"
#include "binary/code/syntax.h"
#include "binary/symbols/module.h"

#define SPELLED_(number) #number
#define SPELLED(number) SPELLED_(number)

/* cs_insn changes with the major version, so only the one of the header may be loaded. */
#define CAPSTONE_FUNCTIONS(X) X(cs_open) X(cs_close) X(cs_disasm_iter) X(cs_strerror)
LIBRARY_DEFINE(capstone, CAPSTONE_FUNCTIONS, "libcapstone.so." SPELLED(CS_API_MAJOR),
	       "libcapstone" SPELLED(CS_API_MAJOR), "disassembly")

#if CS_API_MAJOR >= 6
#define CS_ARCH_ARM64 CS_ARCH_AARCH64
#endif

struct decoder {
	struct capstone capstone;
	csh x86, arm64;
	cs_insn last;
	struct rule_cache x86_rules, arm64_rules;
};

bool decoder_knows(unsigned machine)
{
	return machine == EM_X86_64 || machine == EM_AARCH64;
}

static struct tally_error *start(struct decoder *decoder)
{
	TRY(capstone_bind(&decoder->capstone));
	cs_err failure = decoder->capstone.cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->x86)
				 ?: decoder->capstone.cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN,
							      &decoder->arm64);
	if (!failure)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_UNSUPPORTED, "capstone cannot start: %s",
				      decoder->capstone.cs_strerror(failure)),
			    "install a build of it that has x86 and arm64");
}

struct tally_error *decoder_need(struct decoder **decoder)
{
	if (*decoder)
		return NULL;
	struct decoder *made = calloc(1, sizeof(*made));
	TRY_ALLOC(made);
	struct tally_error *error = start(made);
	if (error)
		decoder_free(made);
	else
		*decoder = made;
	return error;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	if (decoder->x86)
		decoder->capstone.cs_close(&decoder->x86);
	if (decoder->arm64)
		decoder->capstone.cs_close(&decoder->arm64);
	library_close(decoder->capstone.handle);
	free(decoder);
}

static void show_bytes(cs_insn *text, const uint8_t *bytes, size_t size, const char *family)
{
	snprintf(text->mnemonic, sizeof(text->mnemonic), "(undecoded%s%s)", family ? " " : "",
		 family ?: "");
	for (size_t i = 0; i < size; i++)
		snprintf(&text->op_str[3 * i], 4, i + 1 < size ? "%02x " : "%02x", bytes[i]);
}

bool decoder_read(struct decoder *decoder, unsigned machine, const uint8_t *bytes, size_t size,
		  uint64_t address, struct instruction *instruction)
{
	bool x86 = machine == EM_X86_64;
	struct instruction outline = { .address = address,
				       .traits = TRAIT_UNDECODED | TRAIT_OPAQUE };
	const char *family = (x86 ? x86_outline : arm64_outline)(bytes, size, &outline);

	cs_insn *last = &decoder->last;
	const uint8_t *next = bytes;
	bool decoded = decoder->capstone.cs_disasm_iter(x86 ? decoder->x86 : decoder->arm64, &next,
							&size, &address, last);
	/* Capstone 4 takes some AVX-512 instructions for longer or shorter than they are. */
	if (!decoded || (family && last->size != outline.size)) {
		*instruction = outline;
		show_bytes(last, bytes, outline.size, family);
		return true;
	}
	*instruction = (struct instruction){ .address = outline.address, .size = last->size };
	if (x86)
		return x86_describe(&decoder->x86_rules, last->mnemonic, last->op_str, instruction);
	return arm64_describe(&decoder->arm64_rules, last->mnemonic, last->op_str, instruction);
}

struct tally_error *decoder_read_module(struct decoder **decoder, const struct module *module,
					uint64_t address, struct instruction *instruction)
{
	size_t size;
	const uint8_t *bytes = module_bytes(module, address, &size);
	*instruction = (struct instruction){ .traits = TRAIT_UNDECODED };
	if (!size || !decoder_knows(module_machine(module)))
		return NULL;
	TRY(decoder_need(decoder));
	TRY_ALLOC(
		decoder_read(*decoder, module_machine(module), bytes, size, address, instruction));
	return NULL;
}

const char *decoder_mnemonic(const struct decoder *decoder)
{
	return decoder->last.mnemonic;
}

const char *decoder_text(struct decoder *decoder, const struct module *module, uint64_t address,
			 struct arena *arena)
{
	size_t size;
	const uint8_t *bytes = module_bytes(module, address, &size);
	struct instruction unused;
	if (!decoder_read(decoder, module_machine(module), bytes, size, address, &unused))
		return NULL;
	const cs_insn *last = &decoder->last;
	return arena_printf(arena, "%s%s%s", last->mnemonic, *last->op_str ? " " : "",
			    last->op_str);
}
