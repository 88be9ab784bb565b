#include "tools/microbench/language.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"

static struct tally_error *refuse(const struct translator *translator, const char *why,
				  const char *remedy)
{
	return error_advise(error_new(TALLY_ERROR_INVALID, "'%.200s' %s", translator->word, why),
			    "%s", remedy);
}

struct tally_error *error_too_large(void)
{
	return error_advise(
		error_new(TALLY_ERROR_INVALID,
			  "the kernel would pass the limit of %d lines or %d MiB of code",
			  MICROBENCH_MOST_LINES, MICROBENCH_MOST_CODE >> 20),
		"repeat, unroll, align or offset less");
}

static char *trim(char *text)
{
	size_t length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t\r");
}

static struct tally_error *add(struct translator *translator, const char *text, enum effect effect,
			       uint64_t repeats, unsigned bytes)
{
	struct passage *passage = translator->passage;
	if (repeats > MICROBENCH_MOST_LINES - passage->lines)
		return error_too_large();
	passage->lines += repeats;
	passage->bytes += repeats * bytes;
	passage->instructions += effect != EFFECT_NONE ? repeats : 0;
	passage->branches += effect == EFFECT_CONDITIONAL ? repeats : 0;
	passage->touches_flags |= effect > EFFECT_NOP;
	if (effect == EFFECT_UNKNOWN && !passage->doubt)
		passage->doubt = translator->word;
	TRY_ALLOC(VEC_PUSH(translator->arena, &passage->statements,
			   (struct statement){ { text, translator->word }, repeats }));
	return NULL;
}

static struct tally_error *add_padding(struct translator *translator, uint64_t bytes)
{
	const struct dialect *dialect = translator->dialect;
	if (bytes % dialect->least_bytes)
		return refuse(translator, "is no whole number of instructions",
			      "on arm64, pad by a multiple of 4 bytes");
	while (bytes) {
		unsigned size = MIN(bytes, dialect->most_bytes);
		const char *nop = dialect->nop(translator->arena, size);
		TRY_ALLOC(nop);
		TRY(add(translator, nop, EFFECT_NOP, bytes / size, size));
		bytes %= size;
	}
	return NULL;
}

static enum effect study(const struct translator *translator, const char *text)
{
	char lower[MICROBENCH_MOST_TEXT + 1] = "", *mnemonic, *rest = lower;
	for (size_t i = 0; text[i]; i++)
		lower[i] = (char)tolower((unsigned char)text[i]);
	for (size_t name; rest[name = strcspn(rest, ": \t")] == ':';)
		rest = trim(rest + name + 1);
	do
		mnemonic = strtok_r(rest, " \t", &rest);
	while (mnemonic && (*mnemonic == '{' ||
			    word_is_listed("lock rep repe repz repne repnz notrack bnd data16 "
					   "addr32 rex64 cs ds es fs gs ss xacquire xrelease",
					   mnemonic)));
	if (!mnemonic)
		return EFFECT_NONE;
	enum effect effect =
		translator->dialect->study(mnemonic, rest, &translator->frame->registers);
	/* A branch out of the loop is never taken in a run that counts. */
	const char *target = rest + strlen(rest);
	while (target > rest && !strchr(", \t", target[-1]))
		target--;
	bool leaves = text_equal_any_case(target, translator->frame->end);
	return *mnemonic == '.' || (effect == EFFECT_CONDITIONAL && !leaves) ? EFFECT_UNKNOWN
									     : effect;
}

static struct tally_error *add_instruction(struct translator *translator, const char *text)
{
	const struct dialect *dialect = translator->dialect;
	text = dialect->alias(text) ?: text;
	if (word_is_listed("LCP RMW MOVLG", text))
		return refuse(translator, "is only for x86-64", "write out the instructions");
	if (strlen(text) > MICROBENCH_MOST_TEXT)
		return refuse(translator, "is too long",
			      "an instruction has at most 200 characters");
	/* These could swallow the lines that follow. */
	if (strstr(text, "/*") || strstr(text, "//") || text[strlen(text) - 1] == '\\')
		return refuse(translator, "has a comment, or ends in a backslash",
			      "leave that out");
	return add(translator, text, study(translator, text), 1, dialect->most_bytes);
}

static struct tally_error *add_statement(struct translator *translator, const char *text)
{
	struct passage *passage = translator->passage;
	enum jump jump = text_equal(text, "JMP")  ? JUMP_ALWAYS
			 : text_equal(text, "JG") ? JUMP_GREATER
			 : text_equal(text, "JL") ? JUMP_LESS
						  : JUMP_NONE;
	bool prefetch = text_equal(text, "PF");
	uint64_t bytes;
	if (passage->jump)
		return refuse(translator, "follows the jump to the next block",
			      "put JMP, JG or JL last, and once");
	if ((jump || prefetch) && !translator->in_chain)
		return refuse(translator, "belongs in the loop of a chain of jumps",
			      "name the mode jumpy-seq or jumpy-random, and give it to -i");
	if (jump) {
		passage->jump = jump;
		passage->jump_word = translator->word;
		return NULL;
	}
	if (prefetch) {
		passage->prefetches++;
		return translator->recipe->prefetch_distance
			       ? add(translator, NULL, EFFECT_NONE, 1,
				     translator->dialect->most_bytes)
			       : refuse(translator, "needs to know how many blocks ahead to fetch",
					"--mode-args prefetch=4");
	}
	if (text_after(text, "PAD:"))
		return text_to_u64(text + strlen("PAD:"), 10, &bytes)
			       ? add_padding(translator, bytes)
			       : refuse(translator, "has no number of bytes", "write it as PAD:64");
	if (text_to_u64(text_after(text, "NOP") ?: "", 10, &bytes))
		return bytes && bytes <= 15 ? add_padding(translator, bytes)
					    : refuse(translator, "is no NOP of 1 to 15 bytes",
						     "NOP#N repeats one, and PAD:N fills N bytes");
	return add_instruction(translator, text);
}

/* Cuts a final "#N" off @text. On arm64, that can also be an immediate operand. */
static struct tally_error *take_repeats(const struct translator *translator, char *text,
					uint64_t *repeats)
{
	char *mark = strrchr(text, '#');
	bool arm = translator->recipe->arch == ARCH_ARM64;
	*repeats = 1;
	if (!mark)
		return NULL;
	char before[4] = "";
	if (mark - text >= 3)
		memcpy(before, mark - 3, 3);
	if (arm && (mark == text || strchr(", \t[", mark[-1]) ||
		    word_is_listed("lsl lsr asr ror msl xtw xtx", before)))
		return NULL;
	*mark = '\0';
	if (text_to_u64(trim(mark + 1), 10, repeats) && (arm || !strchr(text, '#')))
		return NULL;
	return refuse(translator, "has a '#' that is not a final number of repeats",
		      "write it as NOP#3");
}

/* Adds @more copies of what @passage has gained since it was as @before. */
static struct tally_error *repeat_since(struct arena *arena, struct passage *passage,
					const struct passage *before, uint64_t more)
{
	passage->lines += more * (passage->lines - before->lines);
	if (passage->lines > MICROBENCH_MOST_LINES)
		return error_too_large();
	passage->bytes += more * (passage->bytes - before->bytes);
	passage->instructions += more * (passage->instructions - before->instructions);
	passage->branches += more * (passage->branches - before->branches);
	passage->prefetches += more * (passage->prefetches - before->prefetches);
	size_t first = before->statements.count, count = passage->statements.count - first;
	if (count == 1 && passage->statements.items[first].line.text) {
		passage->statements.items[first].repeats *= more + 1;
		return NULL;
	}
	for (size_t i = 0; i < more * count; i++)
		TRY_ALLOC(VEC_PUSH(arena, &passage->statements,
				   passage->statements.items[first + i]));
	return NULL;
}

/* Statements between semicolons, which are repeated together. */
static struct tally_error *add_sequence(struct translator *translator, char *text)
{
	struct passage *passage = translator->passage;
	struct arena *arena = translator->arena;
	uint64_t repeats;
	TRY(take_repeats(translator, text, &repeats));
	if (repeats > MICROBENCH_MOST_LINES)
		return error_too_large();
	string_vec parts = { 0 };
	for (char *part; (part = strsep(&text, ";\n"));)
		if (*(part = trim(part)))
			TRY_ALLOC(VEC_PUSH(arena, &parts, part));
	if (!parts.count)
		return refuse(translator, "holds no instruction", "leave it out");
	if (!repeats)
		return NULL;
	struct passage before = *passage;
	VEC_EACH(part, &parts)
		TRY(add_statement(translator, *part));
	if (passage->jump && repeats > 1)
		return refuse(translator, "repeats the jump to the next block",
			      "put JMP, JG or JL last, and once");
	return repeat_since(arena, passage, &before, repeats - 1);
}

/* @word with each "@", "@+K" and "@-K" as a register's number. */
static char *rotate(const struct translator *translator, const char *word, uint64_t turn)
{
	uint64_t modulus = translator->recipe->rotation_modulus;
	char *rotated = arena_array(translator->arena, strlen(word) + 1, 2), *out = rotated;
	while (rotated && *word) {
		if (*word++ != '@') {
			*out++ = word[-1];
			continue;
		}
		uint64_t number = turn;
		if ((*word == '+' || *word == '-') && isdigit((unsigned char)word[1])) {
			char *end;
			uint64_t step = strtoull(word + 1, &end, 10) % modulus;
			number += *word == '+' ? step : modulus - step;
			word = end;
		}
		out += sprintf(out, "%" PRIu64, number % modulus);
	}
	return rotated;
}

static struct tally_error *add_word(struct translator *translator, char *text)
{
	TRY_ALLOC(text);
	if (strncmp(text, "PF+", 3) != 0)
		return add_sequence(translator, text);
	for (char *part; (part = strsep(&text, "+"));)
		TRY(add_sequence(translator, part));
	return NULL;
}

struct tally_error *translate(struct translator *translator, const string_vec *words, bool is_body,
			      struct passage *passage)
{
	uint64_t rotation = is_body ? translator->recipe->rotation : 0;
	translator->passage = passage;
	translator->in_chain = is_body && translator->recipe->layout;
	bool rotates = false;
	for (uint64_t turn = 0; turn < MAX(rotation, 1); turn++) {
		passage->jump = JUMP_NONE; /* a block has one, after its last turn */
		VEC_EACH(word, words) {
			translator->word = *word;
			rotates |= strchr(*word, '@') != NULL;
			TRY(add_word(translator, rotation ? rotate(translator, *word, turn)
							  : arena_copy(translator->arena, *word)));
		}
	}
	if (rotation && !rotates)
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "--registers has nothing to rotate"),
			"put @ for a register's number, as in %%xmm@");
	return NULL;
}
