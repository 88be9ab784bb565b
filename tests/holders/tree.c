#include "tree.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "host/files.h"

struct arena tree_arena;
static char *root;
static const char *refused;
static int refusal;

int host_open(int folder, const char *path, int flags)
{
	if (refused && text_after(path, refused)) {
		errno = refusal;
		return -1;
	}
	return openat(folder, *path == '/' ? arena_printf(&tree_arena, "%s%s", root, path) : path,
		      flags | O_CLOEXEC);
}

int tree_plant(void **state)
{
	(void)state;
	refused = NULL;
	root = arena_printf(&tree_arena, "%s/tree.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(root))
		return -1;
	tree_file("0-3\n", "/sys/devices/system/cpu/online");
	tree_file("2\n", "/proc/sys/kernel/perf_event_paranoid");
	return 0;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk)
{
	(void)file, (void)kind, (void)walk;
	return remove(path);
}

int tree_fell(void **state)
{
	(void)state;
	int failed = nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	arena_free(&tree_arena);
	return failed;
}

PRINTF_LIKE(1, 0) static const char *make_way(const char *format, va_list arguments)
{
	char *path = arena_printf(&tree_arena, "%s%s", root,
				  arena_vprintf(&tree_arena, format, arguments));
	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	return path;
}

void tree_file(const char *content, const char *path_format, ...)
{
	va_list arguments;
	va_start(arguments, path_format);
	FILE *file = fopen(make_way(path_format, arguments), "w");
	va_end(arguments);
	assert_true(file && fputs(content, file) >= 0 && fclose(file) == 0);
}

void tree_link(const char *target, const char *path_format, ...)
{
	va_list arguments;
	va_start(arguments, path_format);
	int failed = symlink(target, make_way(path_format, arguments));
	va_end(arguments);
	assert_false(failed);
}

void tree_refuse(const char *prefix, int number)
{
	refused = prefix;
	refusal = number;
}

void assert_succeeds(struct tally_error *error)
{
	assert_string_equal(error ? error->cause : "", "");
}

void assert_contains(const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		fail_msg("'%s' is not in '%s'", part, text ?: "(nothing)");
}
