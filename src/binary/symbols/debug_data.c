#include "binary/symbols/debug_data.h"

#include <errno.h>

#include "binary/symbols/build_id.h"
#include "binary/symbols/packed.h"

LIBRARY_DEFINE_BIND(libdw, LIBDW_FUNCTIONS, "libdw.so.1", "libdw1", "source lines and unwinding")

struct tally_error *debug_data_bind(struct debug_data *data)
{
	struct libdw call;
	if (!data->call.dwarf_end) {
		TRY(libdw_bind(&call));
		data->call = call;
	}
	return NULL;
}

/* libdw goes on without a section that it had no room to decompress. */
static struct tally_error *begin(struct debug_data *data, const struct image *image, Dwarf **dwarf)
{
	TRY(packed_expand_sections(image, &data->arena));
	errno = 0;
	*dwarf = data->call.dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	return errno == ENOMEM ? error_no_memory() : NULL;
}

/* Left to itself, libdw would open whatever has the name. The section has that, and a build id. */
static struct tally_error *open_shared_file(struct debug_data *data, const struct wanted *wanted,
					    const struct image *image,
					    const struct section *section)
{
	const Elf_Data *link = image_data(image, section);
	size_t name_size = link ? strnlen(link->d_buf, link->d_size) + 1 : 0;
	if (!link || name_size >= link->d_size)
		return NULL;
	const char *name = link->d_buf;
	TRY(search_shared_file(wanted, image, name,
			       build_id_from(name + name_size, link->d_size - name_size),
			       &data->shared_file));
	return begin(data, &data->shared_file, &data->shared);
}

static struct tally_error *open_all(struct debug_data *data, const struct wanted *wanted,
				    const struct image *image)
{
	TRY(begin(data, image, &data->dwarf));
	if (!data->dwarf)
		return error_new(TALLY_ERROR_INVALID, "its debug information is damaged");
	struct section link = image_section(image, ".gnu_debugaltlink");
	if (!link.handle)
		return NULL;
	TRY(open_shared_file(data, wanted, image, &link));
	if (!data->shared)
		return error_new(TALLY_ERROR_INVALID,
				 "the file that dwz split off its debug information is missing");
	data->call.dwarf_setalt(data->dwarf, data->shared);
	return NULL;
}

struct tally_error *debug_data_open(struct debug_data *data, const struct wanted *wanted,
				    const struct image *image)
{
	if (data->tried)
		return NULL;
	TRY(debug_data_bind(data));
	data->tried = true;
	struct tally_error *error = open_all(data, wanted, image);
	if (error && data->dwarf)
		data->call.dwarf_end(TAKE(data->dwarf));
	if (error_is_memory(error))
		return error;
	data->error = error;
	return NULL;
}

void debug_data_close(struct debug_data *data)
{
	if (data->eh_frame)
		data->call.dwarf_cfi_end(data->eh_frame);
	if (data->dwarf)
		data->call.dwarf_end(data->dwarf);
	if (data->shared)
		data->call.dwarf_end(data->shared);
	image_close(&data->shared_file);
	tally_error_free(data->error);
	arena_free(&data->arena);
	library_close(data->call.handle);
	*data = (struct debug_data){ 0 };
}
