#include "binary/symbols/search.h"

#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <zlib.h>

#include "base/text.h"
#include "binary/distribution/debuginfod.h"
#include "binary/symbols/build_id.h"
#include "binary/symbols/cache.h"
#include "host/sched.h"

#define LIBZ_FUNCTIONS(X) X(crc32_z)
LIBRARY_DEFINE(libz, LIBZ_FUNCTIONS, "libz.so.1", "zlib1g", "checking debug files")

/* A search through several places. It ends at the first file that suits, or without memory. */
struct hunt {
	const char *root; /* --symfs, or "" */
	struct build_id id;
	const uint32_t *checksum; /* decides, if there is no id */
	bool (*suits)(const struct image *image);
	struct image *found;
	struct tally_error *error;
};

bool recorded_on_this_host(const struct recording *recording)
{
	struct utsname system;
	return !recording || !recording->host ||
	       (!uname(&system) && text_equal(recording->host, system.nodename));
}

bool recorded_on_this_release(const struct recording *recording)
{
	struct utsname system;
	return recorded_on_this_host(recording) &&
	       (!recording || !recording->kernel_release ||
		(!uname(&system) && text_equal(recording->kernel_release, system.release)));
}

bool recorded_in_this_boot(const struct recording *recording)
{
	return recorded_on_this_release(recording) &&
	       (!recording || !recording->ended || recording->ended > host_boot_date());
}

/*
 * In another mount namespace, the path may have led elsewhere. Overlays add high bits to an inode's
 * number. They and Btrfs also show other devices than the recorded ones, so those are compared only
 * on tmpfs, each of which counts its inodes from 1.
 */
bool binary_is_another_file(const char *path, const struct stat *file, struct file_number number)
{
	struct statfs system;
	if (!number.inode)
		return false;
	return (uint32_t)file->st_ino != (uint32_t)number.inode ||
	       (number.minor && file->st_dev != makedev(number.major, number.minor) &&
		!statfs(path, &system) && system.f_type == TMPFS_MAGIC);
}

/*
 * By the time of its inode, which a copy that keeps the file's dates changes too. The recording's
 * clock and the calendar are a little apart, and drift; a program may run as soon as it is built.
 */
bool binary_is_outdated(const struct module_search *search, const struct recording *recording,
			const char *path, struct file_number number, uint64_t age)
{
	struct stat file;
	age -= MIN(age, SECOND / 20 + age / 1000);
	if (search->symfs || *path != '/' || !recorded_on_this_host(recording) || stat(path, &file))
		return false;
	return binary_is_another_file(path, &file, number) ||
	       (recording->ended > age && nanoseconds_of(file.st_ctim) > recording->ended - age);
}

static bool has_debug_data(const struct image *image)
{
	return image_has_dwarf(image) || image_has(image, ".symtab");
}

static bool has_checksum(struct hunt *hunt)
{
	struct libz call = { 0 };
	hunt->error = error_ignore_unless_memory(libz_bind(&call));
	bool same = call.crc32_z &&
		    call.crc32_z(0, hunt->found->bytes, hunt->found->size) == *hunt->checksum;
	library_close(call.handle);
	return same;
}

PRINTF_LIKE(2, 3) static void try_path(struct hunt *hunt, const char *format, ...)
{
	if (hunt->found->elf || hunt->error || (!hunt->id.size && !hunt->checksum))
		return;
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	size_t length = (size_t)vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length >= sizeof(path))
		return;
	hunt->error = error_ignore_unless_memory(image_open(hunt->found, path));
	bool suits = hunt->found->elf && (!hunt->suits || hunt->suits(hunt->found));
	if (!suits ||
	    !(hunt->id.size ? build_id_equal(hunt->id, hunt->found->id) : has_checksum(hunt)))
		image_close(hunt->found);
}

/* Ours, and then perf's, where @name is the file in a binary's folder. */
static void try_caches(struct hunt *hunt, const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *ours, *home = secure_getenv("HOME");
	hunt->error = error_first(hunt->error, cache_path(&arena, hunt->id, "", &ours));
	struct build_id_text id = build_id_text(hunt->id);
	if (ours)
		try_path(hunt, "%s", ours);
	if (text_equal(name, "debug"))
		hunt->error = error_first(hunt->error,
					  cache_path(&arena, hunt->id, CACHE_DEBUG_FILE, &ours));
	if (ours && text_equal(name, "debug"))
		try_path(hunt, "%s", ours);
	if (home && hunt->id.size)
		try_path(hunt, "%s/.debug/.build-id/%.2s/%s/%s", home, id.digits, id.digits + 2,
			 name);
}

static void try_debug_folders(struct hunt *hunt)
{
	struct build_id_text id = build_id_text(hunt->id);
	if (hunt->id.size && *hunt->root)
		try_path(hunt, "%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hunt->root, id.digits,
			 id.digits + 2);
	if (hunt->id.size)
		try_path(hunt, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id.digits, id.digits + 2);
}

/* The last resort. Its error is also that of a server that fails. */
static void try_servers(struct hunt *hunt, const struct wanted *wanted, enum served kind)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *path;
	if (hunt->found->elf || hunt->error || !wanted->search.download || wanted->kernel)
		return;
	hunt->error = debuginfod_fetch(kind, hunt->id, NULL, &arena, &path);
	if (path)
		try_path(hunt, "%s", path);
}

static struct hunt hunt_for(const struct wanted *wanted, struct build_id id, struct image *found)
{
	return (struct hunt){ .root = wanted->search.symfs ?: "", .id = id, .found = found };
}

static struct tally_error *open_named(const struct wanted *wanted, struct image *image)
{
	const char *root = wanted->search.symfs;
	bool vdso = text_equal(wanted->path, VDSO_NAME);
	bool here = vdso ? recorded_on_this_release(wanted->recording)
			 : root || recorded_on_this_host(wanted->recording);
	if (!wanted->id.size && !here)
		return error_new(TALLY_ERROR_INVALID,
				 "it was recorded on another system, and has no build id to check");
	if (wanted->outdated)
		return error_new(TALLY_ERROR_INVALID,
				 "its file has changed since it ran, or its process saw another at "
				 "that path, and it has no build id to check");
	AUTO(arena_free) struct arena arena = { 0 };
	const char *path = arena_printf(&arena, "%s%s", root && !vdso ? root : "", wanted->path);
	TRY_ALLOC(path);
	TRY(image_open(image, path));
	if (!wanted->id.size || build_id_equal(wanted->id, image->id))
		return NULL;
	image_close(image);
	return error_new(TALLY_ERROR_INVALID, vdso   ? "it is another kernel's"
					      : root ? "the file under --symfs is another build"
						     : "it has changed since the recording");
}

static struct tally_error *open_kept(const struct wanted *wanted, struct image *image)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *path;
	TRY(cache_path(&arena, wanted->kept.key, "", &path));
	return path ? error_ignore_unless_memory(image_open(image, path)) : NULL;
}

struct tally_error *search_binary(const struct wanted *wanted, struct image *image)
{
	/* The copy is certain, and the file at its path only likely. */
	if (!wanted->search.symfs)
		TRY(open_kept(wanted, image));
	if (image->elf)
		return NULL;
	struct tally_error *error = open_named(wanted, image);
	if (!error || error_is_memory(error))
		return error;
	struct hunt hunt = hunt_for(wanted, wanted->id, image);
	if (wanted->search.symfs)
		hunt.error = open_kept(wanted, image);
	if (*hunt.root) {
		try_path(&hunt, "%s/%s", hunt.root, basename(wanted->path));
		try_path(&hunt, "%s", wanted->path);
	}
	try_caches(&hunt, *wanted->path == '[' ? "vdso" : "elf");
	try_servers(&hunt, wanted, SERVED_BINARY);
	if (error_is_memory(hunt.error) || image->elf) {
		tally_error_free(error);
		return hunt.error;
	}
	if (hunt.error)
		error = error_reword(error, "%s, and %s", error->cause, hunt.error->cause);
	tally_error_free(hunt.error);
	if (error->remedy)
		return error;
	return wanted->id.size
		       ? error_advise(error, "record again, or put the recorded build in a folder "
					     "and name that with --symfs")
		       : error_advise(error,
				      "record again, or give --symfs a folder that has the "
				      "recorded build at this path, such as a container's root");
}

struct tally_error *search_vmlinux(const struct wanted *wanted, struct image *image)
{
	const char *release = wanted->recording ? wanted->recording->kernel_release : NULL;
	struct hunt hunt = hunt_for(wanted, wanted->id, image);
	hunt.suits = has_debug_data;
	if (*hunt.root)
		try_path(&hunt, "%s/vmlinux", hunt.root);
	try_debug_folders(&hunt);
	if (!release)
		return hunt.error;
	try_path(&hunt, "%s" DEBUG_FOLDER "/boot/vmlinux-%s", hunt.root, release);
	try_path(&hunt, "%s" DEBUG_FOLDER "/lib/modules/%s/vmlinux", hunt.root, release);
	try_path(&hunt, "%s/boot/vmlinux-%s", hunt.root, release);
	try_path(&hunt, "%s/lib/modules/%s/build/vmlinux", hunt.root, release);
	return hunt.error;
}

static int folder_length(const char *path)
{
	return (int)(basename(path) - path);
}

/* The section has a file's name, padding to four bytes, and that file's checksum. */
static void try_debug_link(struct hunt *hunt, const char *path, const struct image *binary)
{
	struct section section = image_section(binary, ".gnu_debuglink");
	const Elf_Data *link = image_data(binary, &section);
	uint32_t checksum;
	if (!link || strnlen(link->d_buf, link->d_size) + sizeof(checksum) >= link->d_size)
		return;
	const char *name = link->d_buf;
	memcpy(&checksum, name + link->d_size - sizeof(checksum), sizeof(checksum));
	hunt->checksum = &checksum;
	try_path(hunt, "%.*s%s", folder_length(binary->path), binary->path, name);
	try_path(hunt, "%s%.*s%s", hunt->root, folder_length(path), path, name);
	try_path(hunt, "%s%.*s.debug/%s", hunt->root, folder_length(path), path, name);
	try_path(hunt, "%s" DEBUG_FOLDER "%.*s%s", hunt->root, folder_length(path), path, name);
	hunt->checksum = NULL;
}

static struct hunt hunt_for_debug_file(const struct wanted *wanted, const struct image *binary,
				       struct image *debug)
{
	struct hunt hunt = hunt_for(wanted, binary->id, debug);
	hunt.suits = has_debug_data(binary) ? image_has_dwarf : has_debug_data;
	return hunt;
}

struct tally_error *search_debug_file(const struct wanted *wanted, const struct image *binary,
				      struct image *debug)
{
	struct hunt hunt = hunt_for_debug_file(wanted, binary, debug);
	try_debug_folders(&hunt);
	try_debug_link(&hunt, wanted->path, binary);
	try_path(&hunt, "%s%s.debug", hunt.root, wanted->path);
	try_path(&hunt, "%s" DEBUG_FOLDER "%s.debug", hunt.root, wanted->path);
	/* It may have been stripped since it was recorded. */
	try_caches(&hunt, "debug");
	return hunt.error;
}

struct tally_error *search_servers(const struct wanted *wanted, const struct image *binary,
				   struct image *debug)
{
	struct hunt hunt = hunt_for_debug_file(wanted, binary, debug);
	try_servers(&hunt, wanted, SERVED_DEBUG_FILE);
	return hunt.error;
}

struct tally_error *search_shared_file(const struct wanted *wanted, const struct image *debug,
				       const char *name, struct build_id id, struct image *shared)
{
	struct hunt hunt = hunt_for(wanted, id, shared);
	char real[PATH_MAX];
	if (*name == '/') {
		try_path(&hunt, "%s%s", hunt.root, name);
		try_path(&hunt, "%s", name);
	} else if (realpath(debug->path, real)) {
		try_path(&hunt, "%.*s%s", folder_length(real), real, name);
	}
	try_debug_folders(&hunt);
	try_servers(&hunt, wanted, SERVED_DEBUG_FILE);
	return hunt.error;
}
