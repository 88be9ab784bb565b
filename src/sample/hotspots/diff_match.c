/* Which module, function and line of one side is which of the other. */
#include <sys/param.h>

#include "base/text.h"
#include "sample/hotspots/diff.h"

enum {
	RUST_HASH_DIGITS = 16,
	ALIGNED_CELLS_MAX = 1 << 24, /* beyond it, lines are taken to have moved as one */
	NAMESAKES_MAX = 256,	     /* beyond it, they match only by equal paths */
	SAME_PRINT_SCORE = 8,
	FIRST_SHIFT_SCORE = 2,
};

/* Makes two modules, owners or spots each other's partners. */
#define JOIN(before, after)                                                                        \
	({                                                                                         \
		__auto_type first_ = (before);                                                     \
		(first_->partner = (after))->partner = first_;                                     \
	})

static const char digits[] = "0123456789", hex_digits[] = "0123456789abcdef";

/* Go's names have dots too, so a word counts only in the form that compilers give it. */
static bool cut_suffix(char *name)
{
	static const char numbered[] =
		"isra constprop part lto_priv cold llvm __uniq __part specialized";
	char *last = strrchr(name, '.');
	if (!last || last == name)
		return false;
	bool is_number = last[1] && !last[1 + strspn(last + 1, digits)];
	if (!is_number && !text_equal(last, ".cold") && !text_equal(last, ".localalias"))
		return false;
	*last = '\0';
	last = strrchr(name, '.');
	if (is_number && last && last > name && word_is_listed(numbered, last + 1))
		*last = '\0';
	return true;
}

/* As "17h0123456789abcdefE" in a mangled name, and "::h0123456789abcdef" in a plain one. */
static void cut_rust_hash(char *name, const char *before, const char *after)
{
	size_t length = strlen(name), all = strlen(before) + RUST_HASH_DIGITS + strlen(after);
	if (length <= all)
		return;
	char *start = name + length - all, *hash = start + strlen(before);
	if (!strncmp(start, before, strlen(before)) &&
	    strspn(hash, hex_digits) == RUST_HASH_DIGITS &&
	    text_equal(hash + RUST_HASH_DIGITS, after))
		*start = '\0';
}

/* As in "core[0123456789abcdef]::fmt". */
static void cut_crate_hashes(char *name)
{
	for (char *at = name; (at = strchr(at, '[')); at++) {
		size_t length = strspn(at + 1, hex_digits);
		if (length > RUST_HASH_DIGITS / 2 && !strncmp(at + 1 + length, "]::", 3))
			memmove(at, at + length + 2, strlen(at + length + 2) + 1);
	}
}

char *diff_plain_name(struct arena *arena, const char *name)
{
	const char *clone = strstr(name, " [clone ");
	char *plain = arena_copy_n(arena, name, clone ? (size_t)(clone - name) : strlen(name));
	if (!plain)
		return NULL;
	while (cut_suffix(plain))
		continue;
	cut_rust_hash(plain, "17h", "E");
	cut_rust_hash(plain, "::h", "");
	cut_crate_hashes(plain);
	return plain;
}

static int by_name(const struct owner *a, const struct owner *b)
{
	return strcmp(a->key, b->key) ?: ORDER_OF(a->by_offset, b->by_offset);
}

/* Equal for the owners of both sides whose modules are partners. */
static const struct diff_module *pair_of(const struct owner *owner)
{
	struct diff_module *module = owner->module;
	return module->side == SIDE_AFTER && module->partner ? module->partner : module;
}

static int by_group(const struct owner *a, const struct owner *b)
{
	const struct diff_module *x = pair_of(a), *y = pair_of(b);
	return by_name(a, b) ?: strcmp(x->name, y->name) ?: ORDER_OF(x->side, y->side);
}

static int in_order(const void *a, const void *b)
{
	const struct owner *x = *(struct owner *const *)a, *y = *(struct owner *const *)b;
	return by_group(x, y)
		       ?: ORDER_OF(x->module->side, y->module->side)
				  ?: strcmp(x->file ?: "", y->file ?: "") ?: ORDER_OF(x->rank, y->rank);
}

struct module_pair {
	struct diff_module *modules[SIDES];
	size_t score;
};

static bool is_program(const struct diff_module *module)
{
	return *module->name && *module->name != '[' && !strstr(module->name, ".so");
}

static size_t score_modules(const struct diff *diff, const struct module_pair *pair)
{
	const struct owner *last[SIDES] = { 0 };
	size_t shared = is_program(pair->modules[0]) && is_program(pair->modules[1]);
	VEC_EACH(each, &diff->owners) {
		const struct owner *owner = *each;
		enum side side = owner->module->side;
		if (owner->module != pair->modules[side] || *owner->key == '[')
			continue;
		last[side] = owner;
		shared += last[!side] && !by_name(last[0], last[1]) ? 2 : 0;
	}
	return shared;
}

static int by_score(const void *a, const void *b)
{
	const struct module_pair *x = a, *y = b;
	return ORDER_OF(y->score, x->score)
		       ?: strcmp(x->modules[0]->name, y->modules[0]->name)
				  ?: strcmp(x->modules[1]->name, y->modules[1]->name);
}

/* By name; then by the functions that they share; and two programs that are left over. */
static struct tally_error *match_modules(struct diff *diff)
{
	VEC(struct module_pair) pairs = { 0 };
	VEC_EACH(before, &diff->modules[SIDE_BEFORE])
		VEC_EACH(after, &diff->modules[SIDE_AFTER])
			if (text_equal((*before)->name, (*after)->name))
				JOIN(*before, *after);
	VEC_SORT(&diff->owners, in_order);
	VEC_EACH(before, &diff->modules[SIDE_BEFORE]) {
		VEC_EACH(after, &diff->modules[SIDE_AFTER]) {
			struct module_pair pair = { { *before, *after } };
			if (!(*before)->partner && !(*after)->partner &&
			    (pair.score = score_modules(diff, &pair)))
				TRY_ALLOC(VEC_PUSH(&diff->arena, &pairs, pair));
		}
	}
	VEC_SORT(&pairs, by_score);
	VEC_EACH(pair, &pairs)
		if (!pair->modules[0]->partner && !pair->modules[1]->partner)
			JOIN(pair->modules[0], pair->modules[1]);
	return NULL;
}

/* How many of the last parts of two paths are the same. */
static size_t shared_parts(const char *a, const char *b)
{
	size_t parts = 0;
	for (size_t i = strlen(a), j = strlen(b); i && j && a[--i] == b[--j];)
		parts += (!i || a[i - 1] == '/') && (!j || b[j - 1] == '/');
	return parts;
}

/* 0 for functions that are not the same. @even: the sides have equally many of that name. */
static size_t likeness(const struct owner *before, const struct owner *after, bool even)
{
	bool ambiguous = before->has_namesakes || after->has_namesakes,
	     same_rank = before->rank == after->rank;
	if (!before->file || !after->file)
		return (!ambiguous || same_rank) + (!before->file && !after->file && same_rank);
	if (text_equal(before->file, after->file))
		return SIZE_MAX;
	size_t parts = shared_parts(before->file, after->file);
	if (ambiguous && !(parts && (same_rank || even)))
		return 0;
	return 1 + 2 * parts + (parts && same_rank);
}

/* Those of @before come first in one array with those of @after. The most alike go first. */
static void match_namesakes(struct owner **before, struct owner **after, struct owner **end)
{
	bool even = after - before == end - after && end - after > 1;
	for (struct owner **x = before, **y = after; x < after && y < end;) {
		int order = strcmp((*x)->file ?: "", (*y)->file ?: "")
				    ?: (*x)->file ? 0
						  : ORDER_OF((*x)->rank, (*y)->rank);
		if (!order)
			JOIN(*x, *y);
		x += order <= 0;
		y += order >= 0;
	}
	while (end - before <= NAMESAKES_MAX) {
		struct owner *best[SIDES] = { 0 };
		size_t most = 0;
		for (struct owner **x = before; x < after; x++) {
			for (struct owner **y = after; y < end && !(*x)->partner; y++) {
				size_t score = (*y)->partner ? 0 : likeness(*x, *y, even);
				if (score > most) {
					most = score;
					best[0] = *x;
					best[1] = *y;
				}
			}
		}
		if (!most)
			break;
		JOIN(best[0], best[1]);
	}
}

static int by_number(const void *a, const void *b)
{
	return ORDER_OF((*(struct diff_spot *const *)a)->number,
			(*(struct diff_spot *const *)b)->number);
}

/* How far the first and the last line of a function have moved. */
struct shifts {
	uint64_t first, last;
};

static uint32_t score_spots(const struct diff_spot *before, const struct diff_spot *after,
			    struct shifts shifts)
{
	uint64_t shift = after->number - before->number;
	return (before->print && before->print == after->print ? SAME_PRINT_SCORE : 0) +
	       (shift == shifts.first ? FIRST_SHIFT_SCORE : shift == shifts.last);
}

static void shift_spots(const struct owner *before, const struct owner *after, uint64_t shift)
{
	for (size_t i = 0, j = 0; i < before->spots.count && j < after->spots.count;) {
		struct diff_spot *x = before->spots.items[i], *y = after->spots.items[j];
		int order = ORDER_OF(x->number + shift, y->number);
		if (!order)
			JOIN(x, y);
		i += order <= 0;
		j += order >= 0;
	}
}

/*
 * Lines keep their order. Of all such pairings this takes the one in which most have the same
 * instructions, and then most have moved as far as one of the function's ends.
 */
static struct tally_error *match_spots(struct owner *before, struct owner *after)
{
	size_t rows = before->spots.count, columns = after->spots.count, width = columns + 1;
	if (!rows || !columns)
		return NULL;
	VEC_SORT(&before->spots, by_number);
	VEC_SORT(&after->spots, by_number);
	struct diff_spot **x = before->spots.items, **y = after->spots.items;
	struct shifts shifts = { y[0]->number - x[0]->number,
				 y[columns - 1]->number - x[rows - 1]->number };
	/* Compilers differ in whether the head of a function has code. */
	if (before->first_line && after->first_line)
		shifts.first = (uint64_t)after->first_line - before->first_line;
	bool moved_as_one = shifts.first == shifts.last;
	/* Of loops, only the sampled ones are known, so the first and the last tell nothing. */
	if (before->by_offset) {
		shifts = (struct shifts){ 0 };
		moved_as_one = before->nameless;
	}
	if (moved_as_one || rows * columns > ALIGNED_CELLS_MAX) {
		shift_spots(before, after, shifts.first);
		return NULL;
	}
	AUTO_FREE uint32_t *best = calloc((rows + 1) * width, sizeof(*best));
	TRY_ALLOC(best);
	for (size_t i = rows; i--;)
		for (size_t j = columns; j--;)
			best[i * width + j] = MAX(
				MAX(best[(i + 1) * width + j], best[i * width + j + 1]),
				best[(i + 1) * width + j + 1] + score_spots(x[i], y[j], shifts));
	for (size_t i = 0, j = 0; i < rows && j < columns;) {
		uint32_t score = score_spots(x[i], y[j], shifts), here = best[i * width + j];
		if (score && here == best[(i + 1) * width + j + 1] + score)
			JOIN(x[i++], y[j++]);
		else if (here == best[(i + 1) * width + j])
			i++;
		else
			j++;
	}
	return NULL;
}

struct tally_error *diff_match(struct diff *diff)
{
	if (!diff->owners.count)
		return NULL;
	TRY(match_modules(diff));
	VEC_SORT(&diff->owners, in_order);
	struct owner **last = diff->owners.items + diff->owners.count;
	for (struct owner **before = diff->owners.items, **after, **end; before < last;
	     before = end) {
		for (after = end = before; end < last && !by_group(*before, *end); end++)
			after += (*end)->module->side == SIDE_BEFORE;
		match_namesakes(before, after, end);
	}
	VEC_EACH(owner, &diff->owners)
		if ((*owner)->partner && (*owner)->module->side == SIDE_BEFORE)
			TRY(match_spots(*owner, (*owner)->partner));
	return NULL;
}
