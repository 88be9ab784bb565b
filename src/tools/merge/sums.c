#include "tools/merge/sums.h"

#include <math.h>

struct adder {
	struct parts *parts;
	const struct selection *selection;
	struct lookup *hosts; /* with the quantities that they have given */
	struct total *totals; /* for each quantity */
	size_t *regionless;   /* for each pass: the ranks that have reported no region at all */
};

/*
 * What is in several passes, as the clocks are, comes from one for all ranks, since launches may
 * differ in their hosts. That is the first of those that have the most ranks.
 */
static void choose_passes(struct adder *adder)
{
	const struct roll *rolls = adder->selection->rolls;
	VEC_EACH(part, &adder->selection->parts) {
		unsigned pass = part_pass_index(*part);
		VEC_EACH(entry, &(*part)->entries) {
			struct total *total = &adder->totals[entry->quantity];
			bool derived = total->quantity->kind != QUANTITY_COUNT;
			total->awaited |= entry->elsewhere && !derived;
			/* A metric has a value only in the pass that has all of its events. */
			if (entry->elsewhere ||
			    (derived && (*part)->passes > 1 && !status_has_value(entry->status)))
				continue;
			int better = ORDER_OF(rolls[pass].present, rolls[total->pass].present)
					     ?: ORDER_OF(total->pass, pass);
			total->pass = !total->seen || better > 0 ? pass : total->pass;
			total->seen = true;
		}
	}
}

static void add_value(struct total *total, const struct reading *reading, unsigned rank)
{
	if (!reading_has_value(reading)) {
		total->gaps++;
		total->gap = reading->status > total->gap.status ? *reading : total->gap;
		return;
	}
	total->sum = total->valued ? reading_sum(&total->sum, reading) : *reading;
	if (!total->valued || reading->value < total->least) {
		total->least = reading->value;
		total->least_rank = rank;
	}
	if (!total->valued || reading->value > total->most) {
		total->most = reading->value;
		total->most_rank = rank;
	}
	total->valued++;
}

static struct tally_error *add_part(struct adder *adder, const struct part *part)
{
	adder->regionless[part_pass_index(part)] += !part->has_regions;
	VEC_EACH(entry, &part->entries) {
		struct total *total = &adder->totals[entry->quantity];
		if (!total->seen || entry->elsewhere || total->pass != part_pass_index(part))
			continue;
		if (total->quantity->of_node && part->host && status_has_value(entry->status)) {
			uintptr_t host = (uintptr_t)part->host;
			if (lookup_find(adder->hosts, host, entry->quantity) != NO_INDEX) {
				total->repeated = true;
				continue;
			}
			TRY_ALLOC(lookup_set(adder->hosts, host, entry->quantity, 0));
		}
		struct reading reading = entry_reading(adder->parts, entry);
		add_value(total, &reading, part->rank);
		total->critical += entry->critical;
	}
	return NULL;
}

static struct tally_error *judge(struct adder *adder, struct total *total)
{
	static const struct reason unlike = {
		"it is from a launch that is not known to have done the same work as the others"
	};
	static const struct reason nobody = { "the rank or the pass that counts it is missing" };
	const struct selection *selection = adder->selection;
	const struct roll *roll = &selection->rolls[total->pass];
	struct reading *sum = &total->sum;
	bool of_node = total->quantity->of_node;
	size_t expected = of_node		? roll->hosts
			  : roll->missing.count ? roll->present
						: selection->ranks;
	/* A rank that has other regions has not entered this one, and lacks nothing. */
	if (total->quantity->region)
		expected = total->valued + total->gaps + adder->regionless[total->pass];
	if (!total->valued) {
		*sum = total->gap.status ? total->gap : reading_missing(TALLY_NOT_COUNTED, nobody);
		return NULL;
	}
	if (total->pass && !selection->same_work && sum->status == TALLY_EXACT) {
		reading_demote(sum, TALLY_ESTIMATED, unlike);
		sum->has_interval = false;
	}
	if (total->valued < expected) {
		const char *cause = arena_printf(
			selection->arena, "%zu of %zu %ss have no value for it%s%s",
			expected - total->valued, expected,
			of_node ? "host" : selection_noun(selection), total->gap.status ? ": " : "",
			total->gap.status ? total->gap.reason.cause : "");
		TRY_ALLOC(cause);
		reading_demote(sum, TALLY_PARTIAL, (struct reason){ cause });
	}
	if (roll->missing.count)
		reading_demote(sum, TALLY_PARTIAL, (struct reason){ .cause = "ranks are missing" });
	expected += of_node ? 0 : roll->missing.count;
	sum->coverage *= (double)total->valued / (double)expected;
	return NULL;
}

static int by_position(const void *left, const void *right)
{
	const struct total *first = left, *second = right;
	const struct quantity *a = first->quantity, *b = second->quantity;
	return ORDER_OF(a->kind, b->kind) ?: ORDER_OF(a->position, b->position) ?: ORDER_OF(second->seen, first->seen) ?: ORDER_OF(a, b);
}

/* Whoever counts an event may have had to add ":u" to the name under which the others wait. */
static bool is_counted_as(const struct total *awaited, const struct total *counted)
{
	return !awaited->seen && counted->seen &&
	       awaited->quantity->position == counted->quantity->position &&
	       text_after(counted->quantity->name, awaited->quantity->name);
}

static const char *label_of(struct arena *arena, const struct quantity *quantity)
{
	if (quantity->region)
		return arena_printf(arena, "%s: %s", quantity->region, quantity->name);
	if (!quantity->within || text_equal(quantity->within, "cpu"))
		return quantity->name;
	return arena_printf(arena, "%s (%s)", quantity->name, quantity->within);
}

struct tally_error *sum_up(total_vec *totals, struct parts *parts,
			   const struct selection *selection)
{
	AUTO(lookup_free) struct lookup hosts = { 0 };
	struct adder adder = { parts, selection, &hosts };
	size_t count = parts->quantities.count;
	TRY_ALLOC(ARENA_NEW(&parts->arena, adder.totals, count) &&
		  ARENA_NEW(&parts->arena, adder.regionless, selection->passes));
	for (size_t i = 0; i < count; i++)
		adder.totals[i].quantity = &parts->quantities.items[i];
	choose_passes(&adder);
	VEC_EACH(part, &selection->parts)
		TRY(add_part(&adder, *part));
	qsort(adder.totals, count, sizeof(*adder.totals), by_position);
	*totals = (total_vec){ adder.totals, 0, count };
	for (struct total *total = adder.totals; total < adder.totals + count; total++) {
		if ((!total->seen && !total->awaited) ||
		    (totals->count && is_counted_as(total, VEC_LAST(totals))))
			continue;
		TRY(judge(&adder, total));
		TRY_ALLOC(total->label = label_of(&parts->arena, total->quantity));
		totals->items[totals->count++] = *total;
	}
	return NULL;
}

double total_imbalance(const struct total *total)
{
	return total->valued && total->sum.value > 0 && total->least >= 0
		       ? (double)(100 * (total->most / total_mean(total) - 1))
		       : NAN;
}

bool total_is_by_ticks(const struct total *total)
{
	return total->sum.status == TALLY_ESTIMATED &&
	       word_is_listed("user-time system-time", total->quantity->name);
}

struct tally_error *total_by_rank(const struct total *total, struct parts *parts,
				  const struct selection *selection, contribution_vec *ranks)
{
	size_t quantity = (size_t)(total->quantity - parts->quantities.items);
	TRY_ALLOC(ARENA_NEW(&parts->arena, ranks->items, selection->ranks));
	ranks->capacity = selection->ranks;
	VEC_EACH(part, &selection->parts) {
		if (part_pass_index(*part) != total->pass)
			continue;
		VEC_EACH(entry, &(*part)->entries)
			if (entry->quantity == quantity && status_has_value(entry->status))
				ranks->items[ranks->count++] =
					(struct contribution){ *part, entry_reading(parts, entry),
							       1 };
	}
	return NULL;
}
