/* A machine instruction: where it sends control, and what it reads and writes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum branch_kind {
	BRANCH_NONE,
	BRANCH_CONDITIONAL,
	BRANCH_JUMP,
	BRANCH_INDIRECT_JUMP,
	BRANCH_CALL,
	BRANCH_INDIRECT_CALL,
	BRANCH_RETURN,
	BRANCH_SYSTEM_CALL,
	BRANCH_TRAP, /* nothing follows it */
};

/* The same numbers serve every machine. A register is one with all its parts. */
enum {
	REGISTER_NONE,
	REGISTER_GENERAL,
	REGISTER_STACK = REGISTER_GENERAL + 31,
	REGISTER_VECTOR,
	REGISTER_MASK = REGISTER_VECTOR + 32,
	REGISTER_MMX = REGISTER_MASK + 8,
	REGISTER_FLAGS = REGISTER_MMX + 8,
	REGISTER_CARRY,	 /* x86 renames it apart from the other flags */
	REGISTER_THREAD, /* the base of thread-local storage */
	REGISTER_COUNT,
};

typedef unsigned __int128 register_set;

static inline register_set register_bit(unsigned number)
{
	return number ? (register_set)1 << number : 0;
}

/* Removes the lowest register from @set, and gives it; REGISTER_NONE when there are no more. */
static inline unsigned register_take(register_set *set)
{
	if (!*set)
		return REGISTER_NONE;
	unsigned number = (uint64_t)*set ? __builtin_ctzll((uint64_t)*set)
					 : 64 + __builtin_ctzll((uint64_t)(*set >> 64));
	*set &= *set - 1;
	return number;
}

/* Kinds of work that take about equally long. */
enum operation {
	OPERATION_SIMPLE,
	OPERATION_MOVE, /* also plain loads and stores */
	OPERATION_SHIFTED,
	OPERATION_MULTIPLY,
	OPERATION_BITS,
	OPERATION_DIVIDE,
	OPERATION_VECTOR,
	OPERATION_CROSSING, /* between lanes, or kinds of register */
	OPERATION_VECTOR_MULTIPLY,
	OPERATION_FLOAT_ADD,
	OPERATION_FLOAT_MULTIPLY,
	OPERATION_FLOAT_DIVIDE,
	OPERATION_CONVERT,
	OPERATION_CRYPTO,
	OPERATION_COUNT,
};

enum trait {
	TRAIT_UNDECODED = 1 << 0, /* only its size is sure */
	TRAIT_OPAQUE = 1 << 1,	  /* what it reads and writes is not known */
	TRAIT_LOAD = 1 << 2,
	TRAIT_STORE = 1 << 3,
	TRAIT_LOCK = 1 << 4, /* atomic, or a barrier */
	TRAIT_PREFETCH = 1 << 5,
	TRAIT_PADDING = 1 << 6,
	TRAIT_FUSES = 1 << 7,	   /* with a branch on the flags, if that comes next */
	TRAIT_COMPARES = 1 << 8,   /* with @constant */
	TRAIT_OFFSET = 1 << 9,	   /* its result is @constant plus what it reads, if anything */
	TRAIT_WRITEBACK = 1 << 10, /* it steps its address's base, by @constant unless 0 */
	TRAIT_PAIR = 1 << 11,	   /* it loads or stores @first and @second side by side */
	TRAIT_SIGNED = 1 << 12,	   /* it extends the sign of an operand */
	TRAIT_UNWINDS = 1 << 13,   /* it gives up stack, as before a return */
	TRAIT_NARROW = 1 << 14,	   /* its result is below 256 */
};

/* An address that counts from the instruction's own is made absolute. */
struct memory_operand {
	int64_t displacement;
	uint8_t base, index, scale;
	uint8_t size; /* in bytes, of each register's part; 0 if that is not known */
};

struct instruction {
	register_set reads, writes; /* without the registers of its address */
	uint64_t address;
	uint64_t target; /* of a direct branch or call */
	int64_t constant;
	struct memory_operand memory;
	uint16_t traits;
	uint16_t vector_bits; /* 0 for scalar work; VECTOR_SCALABLE for SVE */
	uint8_t size;
	uint8_t branch;	   /* an enum branch_kind */
	uint8_t operation; /* an enum operation */
	uint8_t first, second;
	uint8_t accumulator; /* a register that is only added, at the end of a multiplication */
};

enum {
	VECTOR_SCALABLE = 1
};

static inline bool instruction_calls(const struct instruction *instruction)
{
	return instruction->branch == BRANCH_CALL || instruction->branch == BRANCH_INDIRECT_CALL;
}

static inline bool instruction_has_target(const struct instruction *instruction)
{
	return instruction->branch == BRANCH_CONDITIONAL || instruction->branch == BRANCH_JUMP ||
	       instruction->branch == BRANCH_CALL;
}
