/* perf's expression language, parsed. docs/metrics.md has the grammar. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

/* Vendors' longest formula has 1,316 bytes. */
enum {
	FORMULA_LENGTH_MAX = 16384,
	FORMULA_NESTING_MAX = 64,
	FORMULA_NAME_MAX = 255,
};

enum operation {
	OP_NUMBER,
	OP_NAME,      /* an event or a metric */
	OP_LITERAL,   /* #smt_on */
	OP_HAS_EVENT, /* this and the next two take a name */
	OP_SOURCE_COUNT,
	OP_CPU_IS,

	OP_NEGATE,
	OP_NOT,

	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_RATIO, /* a division that gives 0 for a divisor of 0 */
	OP_REMAINDER,
	OP_MIN,
	OP_MAX,
	OP_LESS,
	OP_AT_MOST,
	OP_GREATER,
	OP_AT_LEAST,
	OP_EQUAL,
	OP_UNEQUAL,
	OP_AND,
	OP_OR,
	OP_XOR,

	OP_CHOICE, /* the condition, then the values for true and for false */
};

static inline unsigned operation_arity(enum operation operation)
{
	return (operation >= OP_NEGATE) + (operation >= OP_ADD) + (operation >= OP_CHOICE);
}

enum literal {
	LITERAL_SMT_ON,
	LITERAL_CORE_WIDE,
	LITERAL_SYSTEM_TSC_FREQ,
	LITERAL_HAS_PMEM,
	LITERAL_SLOTS,
	LITERAL_NUM_CPUS,
	LITERAL_NUM_CPUS_ONLINE,
	LITERAL_NUM_CORES,
	LITERAL_NUM_DIES,
	LITERAL_NUM_PACKAGES,
	LITERAL_COUNT,
};

/* With its '#'. */
const char *literal_name(enum literal literal);

struct formula_node {
	enum operation operation;
	uint16_t inputs[3];  /* earlier nodes */
	uint16_t start, end; /* in the text */
	bool bare_hyphen;    /* the name has a '-' that perf would take for a minus */
	union {
		double number;
		enum literal literal;
		const char *name; /* as -e takes it: without backslashes, and with '/' for '@' */
	};
};

/* Every node follows its inputs, so the last is the result, and nothing needs to recurse. */
struct formula {
	const char *text; /* borrowed */
	VEC(struct formula_node) nodes;
};

FALLIBLE formula_parse(struct arena *arena, const char *text, struct formula *formula);
