/* The grammar. Only brackets, calls, signs and conditions recurse, and their nesting is limited. */
#include "events/formula/scan.h"

struct parser {
	struct scanner scanner;
	struct formula *formula;
	unsigned nesting;
};

static const struct infix {
	char symbol[4];
	uint8_t operation, precedence;
} infixes[] = {
	/* Longer symbols come first. Intel's own files spell "> =". */
	{ "||", OP_OR, 1 },	 { "|", OP_OR, 1 },	   { "^", OP_XOR, 2 },
	{ "&&", OP_AND, 3 },	 { "&", OP_AND, 3 },	   { "==", OP_EQUAL, 4 },
	{ "!=", OP_UNEQUAL, 4 }, { "<=", OP_AT_MOST, 5 },  { "< =", OP_AT_MOST, 5 },
	{ "<", OP_LESS, 5 },	 { ">=", OP_AT_LEAST, 5 }, { "> =", OP_AT_LEAST, 5 },
	{ ">", OP_GREATER, 5 },	 { "+", OP_ADD, 6 },	   { "-", OP_SUBTRACT, 6 },
	{ "*", OP_MULTIPLY, 7 }, { "/", OP_DIVIDE, 7 },	   { "%", OP_REMAINDER, 7 },
};

static const struct function {
	char name[20];
	enum operation operation;
} functions[] = {
	{ "min", OP_MIN },
	{ "max", OP_MAX },
	{ "d_ratio", OP_RATIO },
	{ "has_event", OP_HAS_EVENT },
	{ "source_count", OP_SOURCE_COUNT },
	{ "strcmp_cpuid_str", OP_CPU_IS },
};

static struct tally_error *parse_choice(struct parser *parser);

/* Each parse_*() leaves its result as the last node. */
static uint16_t last(const struct parser *parser)
{
	return (uint16_t)(parser->formula->nodes.count - 1);
}

static const char *next(struct parser *parser)
{
	scan_blanks(&parser->scanner);
	return parser->scanner.at;
}

static struct tally_error *emit(struct parser *parser, const char *start, struct formula_node node)
{
	const char *end = parser->scanner.at;
	while (end > start && (unsigned char)end[-1] <= ' ')
		end--;
	node.start = (uint16_t)(start - parser->scanner.text);
	node.end = (uint16_t)(end - parser->scanner.text);
	TRY_ALLOC(VEC_PUSH(parser->scanner.arena, &parser->formula->nodes, node));
	return NULL;
}

static struct tally_error *expect(struct parser *parser, const char *symbol)
{
	if (scan_symbol(&parser->scanner, symbol))
		return NULL;
	return scan_fault(&parser->scanner, 1, *symbol == ',' ? "expected ','" : "expected ')'");
}

static struct tally_error *nested(struct parser *parser,
				  struct tally_error *(*parse)(struct parser *))
{
	if (++parser->nesting > FORMULA_NESTING_MAX) {
		struct tally_error *error =
			error_new(TALLY_ERROR_LIMIT, "it is nested more than %d levels deep",
				  FORMULA_NESTING_MAX);
		return error_advise(
			error_point_at(error, parser->scanner.text, parser->scanner.at, 1),
			"give a part of it a name of its own");
	}
	TRY(parse(parser));
	parser->nesting--;
	return NULL;
}

/* From after the '('. */
static struct tally_error *parse_call(struct parser *parser, const char *start, const char *name)
{
	const struct function *function = functions;
	while (function < functions + COUNT_OF(functions) && strcasecmp(function->name, name) != 0)
		function++;
	if (function == functions + COUNT_OF(functions)) {
		parser->scanner.at = start;
		return error_advise(scan_fault(&parser->scanner, strlen(name), "unknown function"),
				    "there are min, max, d_ratio, has_event, source_count and "
				    "strcmp_cpuid_str");
	}
	struct formula_node node = { function->operation };
	unsigned arity = operation_arity(node.operation);
	if (!arity)
		TRY(scan_name(&parser->scanner, &node));
	for (unsigned i = 0; i < arity; i++) {
		if (i)
			TRY(expect(parser, ","));
		TRY(nested(parser, parse_choice));
		node.inputs[i] = last(parser);
	}
	TRY(expect(parser, ")"));
	return emit(parser, start, node);
}

static struct tally_error *parse_value(struct parser *parser)
{
	struct scanner *scanner = &parser->scanner;
	const char *start = next(parser);
	if (scan_symbol(scanner, "(")) {
		TRY(nested(parser, parse_choice));
		return expect(parser, ")");
	}
	if (scan_symbol(scanner, "-") || scan_symbol(scanner, "!")) {
		TRY(nested(parser, parse_value));
		return emit(parser, start,
			    (struct formula_node){ *start == '-' ? OP_NEGATE : OP_NOT,
						   { last(parser) } });
	}
	if (scan_keyword(scanner, "if") || scan_keyword(scanner, "else")) {
		scanner->at = start;
		return error_advise(scan_fault(scanner, 2, "expected a value before this"),
				    "a choice is written: A if CONDITION else B");
	}
	struct formula_node node = { 0 };
	TRY(scan_operand(scanner, &node));
	if (node.operation == OP_NAME && scan_symbol(scanner, "("))
		return parse_call(parser, start, node.name);
	return emit(parser, start, node);
}

/* The next operator, if it binds more tightly than @precedence. */
static const struct infix *take_infix(struct parser *parser, unsigned precedence)
{
	const char *at = next(parser);
	for (const struct infix *infix = infixes; infix < infixes + COUNT_OF(infixes); infix++) {
		if (*infix->symbol != *at || !scan_symbol(&parser->scanner, infix->symbol))
			continue;
		if (infix->precedence > precedence)
			return infix;
		break;
	}
	parser->scanner.at = at;
	return NULL;
}

static struct tally_error *parse_infixes(struct parser *parser, unsigned precedence)
{
	const char *start = next(parser);
	TRY(parse_value(parser));
	for (const struct infix *infix; (infix = take_infix(parser, precedence));) {
		uint16_t left = last(parser);
		TRY(parse_infixes(parser, infix->precedence));
		TRY(emit(parser, start,
			 (struct formula_node){ infix->operation, { left, last(parser) } }));
	}
	return NULL;
}

static struct tally_error *parse_choice(struct parser *parser)
{
	const char *start = next(parser);
	TRY(parse_infixes(parser, 0));
	if (!scan_keyword(&parser->scanner, "if"))
		return NULL;
	uint16_t then = last(parser);
	TRY(parse_infixes(parser, 0));
	uint16_t condition = last(parser);
	if (!scan_keyword(&parser->scanner, "else"))
		return scan_fault(&parser->scanner, 1, "expected 'else'");
	TRY(nested(parser, parse_choice));
	return emit(parser, start,
		    (struct formula_node){ OP_CHOICE, { condition, then, last(parser) } });
}

struct tally_error *formula_parse(struct arena *arena, const char *text, struct formula *formula)
{
	if (strnlen(text, FORMULA_LENGTH_MAX + 1) > FORMULA_LENGTH_MAX)
		return error_advise(error_new(TALLY_ERROR_LIMIT, "it is longer than %d bytes",
					      FORMULA_LENGTH_MAX),
				    "give a part of it a name of its own");
	*formula = (struct formula){ text };
	struct parser parser = { { arena, text, text }, formula };
	struct tally_error *error = parse_choice(&parser);
	if (!error && *next(&parser))
		error = scan_fault(&parser.scanner, 1,
				   *next(&parser) == ')' ? "this ')' closes nothing"
							 : "expected an operator");
	/* What follows cpu/event or msr/tsc/ in -e's syntax. */
	if (error && !error->remedy && strchr(text, '/') &&
	    (*parser.scanner.at == '=' ||
	     (parser.scanner.at > text && parser.scanner.at[-1] == '/') || strstr(text, "/ /")))
		return error_advise(error, "'/' divides; an event of a PMU is written with '@', as "
					   "cpu@event=0x3c@");
	return error;
}
