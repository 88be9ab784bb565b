/* The compressed parts of an ELF file that libelf may not unpack by itself. */
#pragma once

#include "binary/symbols/image.h"

/* From then on, libelf gives the sections that were compressed with zstd as plain ones. */
FALLIBLE packed_expand_sections(const struct image *image, struct arena *arena);

/*
 * Opens MiniDebugInfo, if @binary has that: a file inside it, with the symbols that .dynsym lacks.
 * @inner borrows from @arena.
 */
FALLIBLE packed_open_symbols(const struct image *binary, struct arena *arena, struct image *inner);
