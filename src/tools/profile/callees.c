#include "tools/profile/callees.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"

#define WORK CAUSED_BY(CAUSE_WORK)
#define MEMORY (CAUSED_BY(CAUSE_ALLOCATION) | CAUSED_BY(CAUSE_FAULTS))
#define CALLS CAUSED_BY(CAUSE_CALLS)

struct remedy {
	unsigned causes; /* of the findings that it is for */
	const char *advice;
	const char *names;   /* patterns, with a space after each */
	bool unless_inlined; /* it is about the build, which a few real calls give away */
};

/* The outermost frame that any of them names decides. tests/cli/places.bats follows each. */
static const struct remedy remedies[] = {
	{ WORK, "each call goes through the whole string: keep its length, or where it ends",
	  "strlen wcslen strcat strncat " },
	{ WORK | MEMORY,
	  "sort once, when the data is complete; or pick out only the elements that you need",
	  "qsort* msort* std::*sort* *::slice::*sort* sort.* slices.*ort* list_sort* "
	  "builtin_sorted *ArrayPrototypeSort* *ArrayTimSort* java.*.sort " },
	{ WORK | MEMORY, "compile the pattern once, and use that for all matches",
	  "regcomp std::basic_regex::basic_regex std::__detail::_Compiler::* regexp.*ompile "
	  "regexp.Match* regex::*::new *Pattern.compile " },
	{ WORK | MEMORY,
	  "a throw costs as much as a thousand returns: report common failures by a value",
	  "cxa_throw Unwind_* std::__throw_* *Throwable.fillInStackTrace " },
	{ WORK,
	  "each look-up walks down a tree: keep what it found, or use a hash table if the order "
	  "does not matter",
	  "std::map::* std::set::* std::_Rb_tree* *::btree::* *TreeMap.* " },
	{ WORK,
	  "look each key up once and keep what was found, or use keys that are cheaper to hash "
	  "and compare, such as small numbers",
	  "std::unordered_* std::_Hashtable::* std::__detail::_Map_base::* *HashMap::* "
	  "*HashSet::* hashbrown::* runtime.mapa* *HashMap.* *HashSet.* " },
	{ WORK,
	  "each call moves all the elements behind that one: use a queue, work at the end, or "
	  "make all the changes in one pass",
	  "std::vector::erase std::vector::_M_erase std::vector::_M_insert_* "
	  "std::basic_string::erase std::basic_string::_M_erase *::Vec::remove *::Vec::insert "
	  "list_pop* list_insert* *ArrayShift* *ArrayUnshift* *ArrayList.remove " },
	{ WORK,
	  "if this is a search through a list, use a hash table, or keep the list sorted and "
	  "search by halves",
	  "strcmp strncmp strcasecmp memcmp* bcmp std::find* std::__find_if std::count* "
	  "*slice*::contains *::slice_contains list_contains list_index* list_count "
	  "*ArrayIncludes* *ArrayIndexOf* *List.contains *List.indexOf* *String.equals "
	  "slices.Contains* slices.Index* PySequence_Contains PyUnicode_RichCompare "
	  "*ArrayPrototypeFind* " },
	{ WORK | MEMORY,
	  "making a stream and formatting are slow: format less, or convert numbers directly, as "
	  "std::to_chars does",
	  "std::basic_*stringstream::* std::*ostream::operator<< std::*ostream::_M_insert "
	  "std::basic_ios::init std::ios_base::* std::locale::* " },
	{ WORK | MEMORY,
	  "copy less: pass a reference or move the data, and add to it in place rather than "
	  "building it anew",
	  "memcpy memmove strdup std::*uninitialized_copy* std::_Rb_tree::_M_copy std::operator+ "
	  "*::clone *::to_vec *::to_owned runtime.concatstring* list_concat PyUnicode_Concat "
	  "deepcopy structuredClone *_ArrayConcat *_CloneObject* java.lang.StringConcatHelper.* " },
	{ WORK,
	  "the library's smallest functions are real calls here, so it was built without "
	  "optimisation: build with -O2, or as a release",
	  "std::vector::operator[] std::vector::size std::array::operator[] "
	  "gnu_cxx::__normal_iterator::* core::iter::range::*next core::slice::index::*::index ",
	  true },
	{ CALLS, "each flush is a system call: flush once, at the end, and write \\n for std::endl",
	  "fflush IO_fflush std::endl std::flush std::*ostream::flush *Writer::flush "
	  "bufio.*.Flush " },
	{ CALLS, "keep the file open, or keep what was learnt of it",
	  "fopen* IO_new_fopen fclose IO_new_fclose open open64 openat* close close_nocancel stat "
	  "stat64 fstatat* statx access std::basic_*fstream::* *::File::open os.Open* os.Stat " },
	{ CALLS,
	  "the calls are large already, and the time goes to copying their data: read or write "
	  "less of it, or map the file",
	  "copy_to_iter copy_from_iter* copy_page_*_iter* copy_folio_*_iter* rep_movs* "
	  "copy_user_* arch_copy_*_user " },
};

/* The length of the <...> at @text. */
static size_t bracketed(const char *text)
{
	size_t length = 0;
	for (int depth = 0; text[length]; length++) {
		depth += text[length] == '<';
		if (text[length] == '>' && text[length - 1] != '-' && !--depth)
			return length + 1;
	}
	return length;
}

static void drop_types(const char *at, char *name)
{
	size_t length = 0;
	/* Rust's <Type as Trait>::method. */
	const char *qualified = *at == '<' ? at + bracketed(at) : NULL;
	for (at += qualified != NULL; *at && *at != '@' && length + 1 < CALLEE_NAME_SIZE;) {
		const char *symbol = text_after(at, "operator"),
			   *after = text_after(at, "__cxx11::") ?: text_after(at, "__1::");
		if (symbol) {
			int most = (int)(symbol - at) + (int)strspn(symbol, "<>-=");
			snprintf(name + length, CALLEE_NAME_SIZE - length, "%.*s", most, at);
			length += strlen(name + length);
			at += most + (text_after(at + most, " <") != NULL);
		} else if (at < qualified && (text_after(at, " as ") || at + 1 == qualified)) {
			at = qualified;
		} else if (after) {
			at = after;
		} else if (*at == '<' || text_after(at, "::<")) {
			at = strchr(at, '<') + bracketed(strchr(at, '<'));
		} else {
			name[length++] = *at++;
		}
	}
	name[length] = '\0';
}

void callee_name(const char *function, char name[static CALLEE_NAME_SIZE])
{
	static const char variants[][9] = { "_avx", "_evex",  "_sse", "_ssse",	 "_erms",
					    "_fma", "_asimd", "_sve", "_generic" };
	const char *plain = text_after(function, "__GI_") ?: function;
	plain += strspn(plain, "_");
	drop_types(text_after(plain, "libc_") ?: plain, name);
	for (size_t i = 0; plain != function && i < COUNT_OF(variants); i++)
		*(strstr(name, variants[i]) ?: strchr(name, '\0')) = '\0';
}

bool callee_in_script(char name[static CALLEE_NAME_SIZE])
{
	static const char *const known[][2] = {
		{ "JsonParse ", "JSON.parse" },
		{ "JsonStringify ", "JSON.stringify" },
		{ "ArrayIncludes* ", "Array.includes" },
		{ "ArrayIndexOf* ", "Array.indexOf" },
		{ "ArrayConcat ", "Array.concat" },
		{ "ArrayShift ", "Array.shift" },
		{ "ArrayUnshift ", "Array.unshift" },
		{ "ArrayFilter ", "Array.filter" },
		{ "ArrayMap ", "Array.map" },
		{ "ObjectKeys ", "Object.keys" },
		{ "ObjectEntries ", "Object.entries" },
		{ "ObjectAssign ", "Object.assign" },
		{ "RegExpConstructor ", "RegExp" },
	};
	const char *builtin =
		text_after(name, "Builtins_") ?: text_after(name, "v8::internal::Builtin_");
	if (!builtin)
		return !name_is_among(name, "v8::* Py*_* RegExp:* ");
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (name_is_among(builtin, known[i][0]))
			return snprintf(name, CALLEE_NAME_SIZE, "%s", known[i][1]);
	const char *middle = strstr(builtin, "Prototype"),
		   *method = text_after(middle, "Prototype");
	if (!method || !*method)
		return false;
	size_t length = (size_t)(middle - builtin);
	memmove(name, builtin, length);
	memmove(name + length + 1, method, strlen(method) + 1);
	name[length] = '.';
	name[length + 1] = (char)tolower((unsigned char)name[length + 1]);
	return true;
}

/* An index of the remedies, or their count. */
static size_t remedy_of(const struct stack_frame *frame, enum cause cause)
{
	char name[CALLEE_NAME_SIZE];
	size_t i = 0;
	callee_name(frame->spot.function, name);
	while (i < COUNT_OF(remedies) && (!(remedies[i].causes & CAUSED_BY(cause)) ||
					  (remedies[i].unless_inlined && frame->inlined) ||
					  !name_is_among(name, remedies[i].names)))
		i++;
	return i;
}

struct tally_error *callee_advice(const struct stacks *stacks, const struct stack_filter *filter,
				  enum cause cause, const char **advice)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	uint8_t *after_remedy; /* of each frame, once it is known */
	TRY_ALLOC(ARENA_NEW(&scratch, after_remedy, stacks->frame_count + 1));
	double weights[COUNT_OF(remedies) + 1] = { 0 }, all = 0;
	VEC_EACH(stack, &stacks->all) {
		size_t found = COUNT_OF(remedies);
		if (!stack_passes(stack, filter))
			continue;
		for (size_t i = stack->called; i && i < stack->depth && found == COUNT_OF(remedies);
		     i++) {
			uint8_t *known = &after_remedy[stack->frames[i]->number];
			*known = *known ?: (uint8_t)(remedy_of(stack->frames[i], cause) + 1);
			found = *known - 1U;
		}
		weights[found] += stack->weight;
		all += stack->weight;
	}
	double most = 0;
	*advice = NULL;
	for (size_t i = 0; i < COUNT_OF(remedies); i++) {
		if (weights[i] > MAX(most, all / (remedies[i].unless_inlined ? 20 : 3))) {
			most = weights[i];
			*advice = remedies[i].advice;
		}
	}
	return NULL;
}
