/*
 * What an instruction does is read from its text. Capstone's own lists of what is read and written
 * have gaps, and its structs for them change from version to version; the text does neither.
 */
#pragma once

#include <stddef.h>

#include "binary/code/instruction.h"

enum form {
	FORM_WRITE,	 /* the first operand is written, and the others are read */
	FORM_UPDATE,	 /* the first is read too, unless the encoding has another in its place */
	FORM_ACCUMULATE, /* the first is always read too */
	FORM_READ,
	FORM_EXCHANGE,
	FORM_LOAD,
	FORM_STORE,
	FORM_IDLE, /* the operands are not touched */
};

/* What the operands do not show. */
enum effect {
	READS_FLAGS = 1 << 0,
	READS_CARRY = 1 << 1,
	SETS_FLAGS = 1 << 2,
	SETS_CARRY = 1 << 3,
	READS_RAX = 1 << 4,
	READS_RDX = 1 << 5,
	SETS_RAX = 1 << 6,
	SETS_RDX = 1 << 7,
	CANCELS = 1 << 8, /* of a register with itself, it gives a constant */
};

/* The first rule that matches holds. The last one matches all. */
struct rule {
	char mnemonics[90]; /* shell patterns, between bars */
	uint8_t form, operation;
	uint16_t effects, traits;
	uint8_t branch;
};

/* Remembers the rules of the mnemonics that were seen. A zeroed one is empty. */
struct rule_cache {
	struct {
		char mnemonic[24];
		const struct rule *rule;
	} slots[1024];
};

/* NULL without memory. */
const struct rule *rule_find(struct rule_cache *cache, const struct rule *rules,
			     const char *mnemonic);

/* Gives @instruction the rule's operation, traits, kind of branch and use of the flags. */
void rule_apply(const struct rule *rule, struct instruction *instruction);

enum operand_kind {
	OPERAND_OTHER,
	OPERAND_REGISTER,
	OPERAND_NUMBER,
	OPERAND_MEMORY,
};

struct operand {
	enum operand_kind kind;
	uint8_t number; /* of the register */
	uint8_t size;	/* in bytes */
	bool partial;	/* writing it keeps the rest of its register */
	int64_t value;
};

enum {
	MOST_OPERANDS = 8
};

/*
 * Each fills in @instruction, which has its address and size and is otherwise zero. False without
 * memory.
 */
bool x86_describe(struct rule_cache *cache, const char *mnemonic, const char *text,
		  struct instruction *instruction);
bool arm64_describe(struct rule_cache *cache, const char *mnemonic, const char *text,
		    struct instruction *instruction);

/*
 * What the encoding alone says of an instruction, its size above all. They give the name of its
 * family, as "AVX-512", or NULL.
 */
const char *x86_outline(const uint8_t *bytes, size_t size, struct instruction *instruction);
const char *arm64_outline(const uint8_t *bytes, size_t size, struct instruction *instruction);
