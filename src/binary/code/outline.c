/* What the encoding tells of instructions that are newer than the disassembler. */
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "binary/code/syntax.h"

enum {
	X86_LONGEST = 15,
	MAP_0F = 1,
	MAP_0F38,
	MAP_0F3A,
};

/* Of a ModRM byte, with the SIB byte and the displacement that it asks for. */
static size_t addressing_size(const uint8_t *modrm)
{
	unsigned mode = *modrm >> 6, base = *modrm & 7;
	if (mode == 3)
		return 1;
	bool sib = base == 4;
	if (sib)
		base = modrm[1] & 7;
	return 1 + sib + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static size_t size_from_opcode(unsigned map, const uint8_t *opcode)
{
	if (map == MAP_0F && *opcode == 0x77) /* vzeroupper */
		return 1;
	bool immediate =
		map == MAP_0F3A || (map == MAP_0F && ((*opcode & 0xfc) == 0x70 || *opcode == 0xc2 ||
						      (*opcode >= 0xc4 && *opcode <= 0xc6)));
	return 1 + addressing_size(opcode + 1) + immediate;
}

static bool is_prefix(uint8_t byte)
{
	static const uint8_t legacy[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					  0x66, 0x67, 0xf0, 0xf2, 0xf3 };
	return (byte & 0xf0) == 0x40 || memchr(legacy, byte, sizeof(legacy));
}

const char *x86_outline(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
	uint8_t padded[2 * X86_LONGEST] = { 0 };
	size = MIN(size, X86_LONGEST);
	const uint8_t *at = memcpy(padded, bytes, size), *end = padded + 1;
	while (is_prefix(*at))
		at++;

	const char *family = NULL;
	if (*at == 0x62) {
		family = "AVX-512";
		end = at + 4 + size_from_opcode(at[1] & 7, at + 4);
		/* Between registers, these bits may choose a rounding, of whole registers. */
		bool rounds = at[3] & 0x10 && at[5] >> 6 == 3;
		instruction->vector_bits = rounds ? 512 : 128 << MIN(at[3] >> 5 & 3, 2);
	} else if (*at == 0xc4 || *at == 0xc5) {
		family = "AVX";
		end = *at == 0xc4 ? at + 3 + size_from_opcode(at[1] & 31, at + 3)
				  : at + 2 + size_from_opcode(MAP_0F, at + 2);
	} else if (*at == 0x0f && (at[1] == 0x38 || at[1] == 0x3a)) {
		end = at + 2 + size_from_opcode(at[1] == 0x38 ? MAP_0F38 : MAP_0F3A, at + 2);
	} else if (*at == 0x0f) {
		end = at + 1 + size_from_opcode(MAP_0F, at + 1);
	}
	instruction->size = MIN((size_t)(end - padded), size);
	return family;
}

static const struct encoding {
	uint32_t mask, bits;
	char family[16];
	uint16_t traits;
	uint8_t branch;
	bool scalable;
} arm64_encodings[] = {
	{ 0x3ffffc00, 0x38bfc000, "acquire", TRAIT_LOAD },
	{ 0x3f200c00, 0x38200000, "atomic", TRAIT_LOAD | TRAIT_STORE | TRAIT_LOCK },
	{ 0x3f207c00, 0x08207c00, "atomic", TRAIT_LOAD | TRAIT_STORE | TRAIT_LOCK },
	{ 0xfffffbff, 0xd65f0bff, "return", .branch = BRANCH_RETURN },
	{ 0xfefff800, 0xd61f0800, "jump", .branch = BRANCH_INDIRECT_JUMP },
	{ 0xfefff800, 0xd63f0800, "call", .branch = BRANCH_INDIRECT_CALL },
	{ 0xffff0000, 0x00000000, "trap", .branch = BRANCH_TRAP },
	{ 0xfe000000, 0xe4000000, "SVE", TRAIT_STORE, .scalable = true },
	{ 0x9e000000, 0x84000000, "SVE", TRAIT_LOAD, .scalable = true },
	{ 0x1e000000, 0x04000000, "SVE", .scalable = true },
};

const char *arm64_outline(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
	instruction->size = MIN(size, 4);
	if (size < 4)
		return NULL;
	uint32_t word = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
	for (size_t i = 0; i < COUNT_OF(arm64_encodings); i++) {
		const struct encoding *encoding = &arm64_encodings[i];
		if ((word & encoding->mask) != encoding->bits)
			continue;
		instruction->traits |= encoding->traits;
		instruction->branch = encoding->branch;
		instruction->vector_bits = encoding->scalable ? VECTOR_SCALABLE : 0;
		return encoding->family;
	}
	return NULL;
}
