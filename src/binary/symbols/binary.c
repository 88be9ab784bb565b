#include "binary/symbols/binary.h"

#include "binary/symbols/build_id.h"
#include "binary/symbols/cache.h"
#include "binary/symbols/image.h"
#include "host/files.h"

struct build_id binary_build_id(const char *path)
{
	AUTO(image_close) struct image image;
	tally_error_free(image_open(&image, path));
	return image.id;
}

struct build_id binary_kernel_build_id(void)
{
	AUTO(arena_free) struct arena arena = { 0 };
	size_t size = 0;
	const char *notes = host_read_all(NULL, &arena, &size, "/sys/kernel/notes");
	return build_id_in_notes(notes, notes ? size : 0);
}

struct build_id binary_kernel_module_build_id(const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };
	size_t size = 0;
	const char *notes =
		host_read_all(NULL, &arena, &size, "/sys/module/%s/notes/.note.gnu.build-id", name);
	return build_id_in_notes(notes, notes ? size : 0);
}

struct tally_error *binary_keep(const char *path, struct build_id id)
{
	AUTO(image_close) struct image image;
	tally_error_free(image_open(&image, path));
	if (!build_id_equal(id, image.id))
		return NULL;
	return cache_put(id, "", (struct mapping){ (const char *)image.bytes, image.size },
			 CACHE_LIMIT);
}
