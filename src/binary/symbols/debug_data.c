#include "binary/symbols/debug_data.h"

#include <errno.h>

#include "binary/symbols/build_id.h"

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

/* Left to itself, libdw would open whatever has the name. The section has that, and a build id. */
static bool attach_shared_file(struct debug_data *data, const struct wanted *wanted,
			       const struct image *image)
{
	struct section section;
	if (!image_section(image, ".gnu_debugaltlink", &section))
		return true;
	const Elf_Data *link = image_data(image, &section);
	size_t name_size = link ? strnlen(link->d_buf, link->d_size) + 1 : 0;
	if (!link || name_size >= link->d_size)
		return false;
	const char *name = link->d_buf;
	search_shared_file(wanted, image, name,
			   build_id_from(name + name_size, link->d_size - name_size),
			   &data->shared_file);
	data->shared = data->call.dwarf_begin_elf(data->shared_file.elf, DWARF_C_READ, NULL);
	if (data->shared)
		data->call.dwarf_setalt(data->dwarf, data->shared);
	return data->shared;
}

struct tally_error *debug_data_open(struct debug_data *data, const struct wanted *wanted,
				    const struct image *image)
{
	if (data->tried)
		return NULL;
	TRY(debug_data_bind(data));
	data->tried = true;
	errno = 0;
	data->dwarf = data->call.dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	/* libdw goes on without a section that it had no room to decompress. */
	bool starved = errno == ENOMEM;
	if (data->dwarf && (starved || !attach_shared_file(data, wanted, image)))
		data->call.dwarf_end(TAKE(data->dwarf));
	return starved ? error_no_memory() : NULL;
}

void debug_data_close(struct debug_data *data)
{
	if (data->dwarf)
		data->call.dwarf_end(data->dwarf);
	if (data->shared)
		data->call.dwarf_end(data->shared);
	image_close(&data->shared_file);
	library_close(data->call.handle);
	*data = (struct debug_data){ 0 };
}
