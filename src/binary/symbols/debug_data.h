/* A binary's DWARF, read through libdw when it is first needed. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/symbols/search.h"

#define LIBDW_FUNCTIONS(X)                                                                         \
	X(dwarf_begin_elf)                                                                         \
	X(dwarf_end)                                                                               \
	X(dwarf_setalt)                                                                            \
	X(dwarf_get_units)                                                                         \
	X(dwarf_cu_info)                                                                           \
	X(dwarf_child)                                                                             \
	X(dwarf_siblingof)                                                                         \
	X(dwarf_tag)                                                                               \
	X(dwarf_ranges)                                                                            \
	X(dwarf_attr_integrate)                                                                    \
	X(dwarf_formstring)                                                                        \
	X(dwarf_formudata)                                                                         \
	X(dwarf_getsrc_die)                                                                        \
	X(dwarf_getsrcfiles)                                                                       \
	X(dwarf_filesrc)                                                                           \
	X(dwarf_linesrc)                                                                           \
	X(dwarf_lineno)                                                                            \
	X(dwarf_getcfi)                                                                            \
	X(dwarf_getcfi_elf)                                                                        \
	X(dwarf_cfi_end)                                                                           \
	X(dwarf_cfi_addrframe)                                                                     \
	X(dwarf_next_cfi)                                                                          \
	X(dwarf_frame_info)                                                                        \
	X(dwarf_frame_cfa)                                                                         \
	X(dwarf_frame_register)

LIBRARY_DECLARE(libdw, LIBDW_FUNCTIONS);

/* A zeroed one can be used and closed. */
struct debug_data {
	struct libdw call;
	bool tried;
	Dwarf *dwarf;		   /* or NULL */
	struct tally_error *error; /* why there is none, though it was tried */
	struct image shared_file;
	Dwarf *shared;
	bool eh_frame_tried;
	Dwarf_CFI *eh_frame; /* or NULL */
	struct arena arena;  /* of the frames' rules, and unpacked sections */
};

FALLIBLE debug_data_bind(struct debug_data *data); /* fills only the calls */
FALLIBLE debug_data_open(struct debug_data *data, const struct wanted *wanted,
			 const struct image *image);
void debug_data_close(struct debug_data *data);
