/* Names and lines from the table that every Go program has for its runtime. */
#pragma once

#include "binary/go/pclntab.h"
#include "binary/symbols/image.h"
#include "binary/symbols/table.h"

/* @table stays empty if @image has none. It borrows from @image and @arena. */
FALLIBLE golang_open(const struct image *image, struct arena *arena, struct go_table *table);

FALLIBLE golang_add_symbols(const struct go_table *table, struct symbol_table *symbols);

/* Adds the frames at @address, the innermost first; or none. A function may be NULL. */
FALLIBLE golang_add_frames(const struct go_table *table, uint64_t address, struct arena *arena,
			   source_frame_vec *frames);
