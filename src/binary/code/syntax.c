#include "binary/code/syntax.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"

/* As fnmatch(), which allocates for such patterns, and so may fail. */
static int match(const struct rule *rule, const char *mnemonic)
{
	char pattern[sizeof(rule->mnemonics) + 4];
	snprintf(pattern, sizeof(pattern), "@(%.*s)", (int)sizeof(rule->mnemonics),
		 rule->mnemonics);
	return fnmatch(pattern, mnemonic, FNM_EXTMATCH);
}

const struct rule *rule_find(struct rule_cache *cache, const struct rule *rules,
			     const char *mnemonic)
{
	size_t hash = 0;
	for (const char *letter = mnemonic; *letter; letter++)
		hash = hash * 37 + (unsigned char)*letter;
	__auto_type slot = &cache->slots[hash % (COUNT_OF(cache->slots) - 8)];
	for (int probe = 0; probe < 8 && slot->rule; probe++, slot++)
		if (!strcmp(slot->mnemonic, mnemonic))
			return slot->rule;
	for (int result; (result = match(rules, mnemonic)); rules++)
		if (result != FNM_NOMATCH)
			return NULL;
	snprintf(slot->mnemonic, sizeof(slot->mnemonic), "%s", mnemonic);
	return slot->rule = rules;
}

void rule_apply(const struct rule *rule, struct instruction *instruction)
{
	instruction->operation = rule->operation;
	instruction->traits |= rule->traits;
	instruction->branch = rule->branch;
	instruction->reads |= register_bit(rule->effects & READS_FLAGS ? REGISTER_FLAGS : 0) |
			      register_bit(rule->effects & READS_CARRY ? REGISTER_CARRY : 0);
	instruction->writes |= register_bit(rule->effects & SETS_FLAGS ? REGISTER_FLAGS : 0) |
			       register_bit(rule->effects & SETS_CARRY ? REGISTER_CARRY : 0);
}
