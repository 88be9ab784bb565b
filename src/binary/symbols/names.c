#include "binary/symbols/names.h"

#include "base/library.h"
#include "base/text.h"
#include "binary/symbols/rust.h"

/* Its header is for C++ only. */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

#define LIBSTDCXX_FUNCTIONS(X) X(__cxa_demangle)
LIBRARY_DEFINE(libstdcxx, LIBSTDCXX_FUNCTIONS, "libstdc++.so.6", "libstdc++6", "C++ names")

enum {
	LONGEST_CXX_NAME = 1024, /* libstdc++ refuses longer ones */
	LARGEST_EXPANSION = 1 << 26,
	DEMANGLER_LACKS_MEMORY = -1,
};

/* Without the library, names stay as they are. */
static struct tally_error *load_demangler(struct names *names)
{
	struct libstdcxx call = { 0 };
	TRY(error_ignore_unless_memory(libstdcxx_bind(&call)));
	names->demangle = call.__cxa_demangle;
	names->library = call.handle;
	return NULL;
}

/*
 * Each S_, S0_ and so on repeats an earlier part, so a short name can stand for terabytes, and the
 * demangler has no limit. A part is no longer than what comes before its first use, where only the
 * repeats of earlier parts count.
 */
static bool may_explode(const char *name, size_t length)
{
	uint64_t sizes[LONGEST_CXX_NAME] = { 0 }, total = 0;
	uint16_t uses[LONGEST_CXX_NAME] = { 0 };
	for (const char *at = name; (at = memchr(at, 'S', length - (size_t)(at - name))); at++) {
		size_t digits = strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
		size_t part = digits ? strtoul(at + 1, NULL, 36) + 1 : 0;
		if (at[1 + digits] != '_' || part >= COUNT_OF(sizes))
			continue;
		if (!uses[part]++) {
			sizes[part] = (uint64_t)(at - name);
			for (size_t earlier = 0; earlier < part; earlier++)
				sizes[part] += uses[earlier] * sizes[earlier];
		}
		if ((total += sizes[part]) > LARGEST_EXPANSION)
			return true;
	}
	return false;
}

/* *@text is NULL if the first @length bytes are no name. */
static struct tally_error *demangle_start(const struct names *names, const char *name,
					  size_t length, char **text)
{
	char start[LONGEST_CXX_NAME + 1];
	int status;
	if (length > LONGEST_CXX_NAME || may_explode(name, length))
		return NULL;
	*(char *)mempcpy(start, name, length) = '\0';
	*text = names->demangle(start, NULL, NULL, &status);
	return status == DEMANGLER_LACKS_MEMORY ? error_no_memory() : NULL;
}

static void drop_qualifiers(char *text)
{
	static const char qualifiers[][10] = { " &&", " &", " restrict", " volatile", " const" };
	for (size_t i = 0; i < COUNT_OF(qualifiers); i++) {
		size_t length = strlen(text), tail = strlen(qualifiers[i]);
		if (length > tail && text_equal(text + length - tail, qualifiers[i]))
			text[length - tail] = '\0';
	}
}

/*
 * A function's name without its type is a variable's name. So the shortest start that demangles,
 * and that no template arguments or tags follow, gives the name without parameters or return type.
 */
static struct tally_error *demangle_cxx(struct names *names, const char *name, size_t length,
					char **text)
{
	if (!names->demangle)
		TRY(load_demangler(names));
	if (!names->demangle)
		return NULL;
	if (name[2] == 'T' || name[2] == 'G') /* thunks and the like */
		return demangle_start(names, name, length, text);
	bool ends_with_e = name[2] == 'N' || name[2] == 'Z';
	for (size_t end = 4; end <= length && end <= LONGEST_CXX_NAME; end++) {
		if (ends_with_e && name[end - 1] != 'E' && end < length)
			continue;
		TRY(demangle_start(names, name, end, text));
		if (*text && (end == length || !strchr("IB", name[end]))) {
			if (name[2] == 'Z' || (name[2] == 'N' && strchr("rVKRO", name[3])))
				drop_qualifiers(*text);
			return NULL;
		}
		ends_with_e |= *text && name[end] == 'I';
		free(TAKE(*text));
	}
	return NULL;
}

const char *names_readable(struct names *names, const char *name)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return name;
	size_t length = strcspn(name, "@"); /* before a version, or "@plt" */
	if (length > NAME_LIMIT)
		return name;
	char rust[NAME_LIMIT];
	AUTO_FREE char *cxx = NULL;
	const char *text = rust_demangle(name, length, rust, sizeof(rust)) ? rust : NULL;
	if (!text && name[1] == 'Z') {
		/* Its only error is error_no_memory(), which needs no freeing. */
		if (demangle_cxx(names, name, length, &cxx))
			return NULL;
		text = cxx;
	}
	if (!text || strlen(text) > NAME_LIMIT)
		return name;
	return arena_printf(&names->arena, "%s%s", text, name + length);
}

void names_free(struct names *names)
{
	arena_free(&names->arena);
	library_close(names->library);
	*names = (struct names){ 0 };
}
