#include "binary/symbols/remedy.h"

#include <errno.h>

#include "base/text.h"
#include "binary/distribution/debuginfod.h"
#include "binary/distribution/packages.h"

static struct mapping contents_of(const struct image *image, const char *name)
{
	struct section section = image_section(image, name);
	const Elf_Data *data = image_data(image, &section);
	return data ? (struct mapping){ data->d_buf, data->d_size } : (struct mapping){ 0 };
}

static bool is_rust(const struct image *binary)
{
	struct mapping compilers = contents_of(binary, ".comment");
	return compilers.size &&
	       memmem(compilers.bytes, compilers.size, "rustc ", strlen("rustc "));
}

static const char *for_own_binary(enum lack lack, const struct image *binary, struct arena *arena)
{
	struct mapping link = contents_of(binary, ".gnu_debuglink");
	if (link.size)
		return arena_printf(arena, "put this build's debug file, %.*s, beside it",
				    (int)strnlen(link.bytes, link.size), link.bytes);
	if (image_has(binary, ".go.buildinfo"))
		return "build it without -s and -w in -ldflags, and record again";
	if (is_rust(binary))
		return "build it with debug = true and strip = false in Cargo's profile, or with "
		       "rustc -g, and record again";
	return lack == LACKS_NAMES
		       ? "build it without -s, do not strip it, and record again"
		       : "build it with -g and without -s, do not strip it, and record again";
}

const char *remedy_for_lack(enum lack lack, const struct wanted *wanted, const struct image *binary,
			    struct arena *arena)
{
	const char *root = wanted->search.symfs ?: "", *path = wanted->path, *install = NULL;
	errno = 0;
	/* One that came from a cache need not be the build that is installed here. */
	if (text_equal(text_after(binary->path, root), path))
		install = packages_advice(arena, root, path);
	else if (text_equal(binary->path, path))
		install = packages_advice(arena, "", path);
	install = install ?: packages_advice_by_note(arena, contents_of(binary, ".note.package"));
	if (!install && errno == ENOMEM)
		return NULL;
	if (!install && packages_may_hold(path) && !text_equal(binary->path, path))
		install = "install the debug symbols of the package that it came from";
	if (!install)
		return for_own_binary(lack, binary, arena);
	return debuginfod_is_wanted() || !binary->id.size
		       ? install
		       : arena_printf(arena,
				      "%s, or set DEBUGINFOD_URLS to the distribution's server",
				      install);
}

const char *remedy_option_for_stacks(enum stack_end end, const struct image *binary)
{
	if (image_has(binary, ".go.buildinfo"))
		return NULL;
	if (end == STACK_WITHOUT_TABLES)
		return is_rust(binary) ? "rustc's -C force-unwind-tables=yes"
				       : "-fasynchronous-unwind-tables";
	if (end == STACK_OUT_OF_REACH)
		return is_rust(binary) ? "rustc's -C force-frame-pointers=yes"
				       : "-fno-omit-frame-pointer";
	return NULL;
}
