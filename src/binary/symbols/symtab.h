/* The functions that an ELF file names. Tables are left unfinished, and borrow from the image. */
#pragma once

#include "binary/symbols/image.h"
#include "binary/symbols/table.h"

/* Adds the symbols of code in ".symtab" or ".dynsym". */
FALLIBLE symtab_read(const struct image *image, const char *section, struct symbol_table *table);

/* The address of a symbol of any kind in ".symtab", or 0. */
uint64_t symtab_address(const struct image *image, const char *name);

/* Adds "NAME@plt" for each stub that jumps to another library, or to a version of an ifunc. */
FALLIBLE plt_read(const struct image *image, struct symbol_table *functions, struct names *names,
		  struct symbol_table *stubs);
bool plt_holds(const struct image *image, uint64_t address);
