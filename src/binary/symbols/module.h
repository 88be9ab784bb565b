/* A binary, the kernel or a JIT's code: names, lines and bytes by address. */
#pragma once

#include "base/reading.h"
#include "binary/jit/naming.h"
#include "binary/symbols/symbol.h"
#include "binary/symbols/wanted.h"

struct module;
struct frame_rule;
struct image;

/*
 * Finds the binary and reads its symbols. One that is missing or has changed is no error, but a
 * module_problem().
 */
FALLIBLE module_open(const struct wanted *wanted, struct module **module);
void module_free(struct module *module);

const char *module_path(const struct module *module);
const char *module_name(const struct module *module); /* without its folder */
bool module_is_kernel(const struct module *module);   /* or one of its modules */

/*
 * Why it lacks some or all names, as "it is stripped", and a remedy, as "install libc6-dbg"; or
 * NULL. The remedy is slow to find the first time, so module_lacks_names() is for asking only
 * whether.
 */
const struct reason *module_problem(struct module *module);
bool module_lacks_names(const struct module *module);

/* The same for a binary in which module_source() has looked for DWARF, and could read none. */
const struct reason *module_line_problem(struct module *module);

/*
 * The module's own address for a process's @address in a mapping with this @start and @offset. It
 * is right for the kernel, its modules and a JIT's code too, whose offsets are not those of a file.
 */
uint64_t module_locate(const struct module *module, uint64_t address, uint64_t start,
		       uint64_t offset);

/*
 * Of the code that a process has made. A function is one symbol in all its tiers. Its source is
 * the line that it starts at, unless the runtime has told more; stubs and built-ins have no file.
 */
bool module_is_jit(const struct module *module);

/* As module_locate(), for what was there at @time. *@lasting: other times give the same. */
uint64_t module_locate_jit(const struct module *module, uint64_t address, uint64_t time,
			   bool *lasting);

/* The function that holds @address, or NULL. The same function always gives the same pointer. */
FALLIBLE module_symbol(struct module *module, uint64_t address, const struct symbol **symbol);

/*
 * For an @address without a symbol, as in a stripped binary: the function that the unwind tables
 * know there, or NULL. It is named after its start, as "0x1234".
 */
FALLIBLE module_unnamed_function(struct module *module, uint64_t address,
				 const struct symbol **symbol);

/* For people: demangled, which is slow the first time. NULL without memory. */
const char *module_symbol_name(struct module *module, const struct symbol *symbol);

/*
 * Replaces @frames with those at @address, from the innermost inlined function out. There is at
 * least one. Their texts live as long as the module.
 */
FALLIBLE module_source(struct module *module, uint64_t address, struct arena *arena,
		       source_frame_vec *frames);

/* Adds the names that the source of a script's function at @address calls. */
FALLIBLE module_calls(struct module *module, uint64_t address, struct arena *arena,
		      named_call_vec *calls);

/* *@copy is debuginfod's file for the source that the binary was built from at @path, or NULL. */
FALLIBLE module_download_source(const struct module *module, const char *path, struct arena *arena,
				const char **copy);

/* The bytes from @address to the end of its segment, or NULL. */
const uint8_t *module_bytes(const struct module *module, uint64_t address, size_t *size);
unsigned module_machine(const struct module *module); /* EM_X86_64 and so on; or EM_NONE */

/* For the unwinder: its binary, and the rule from whichever table has one. Either can be NULL. */
const struct image *module_image(const struct module *module);
FALLIBLE module_frame_rule(struct module *module, uint64_t address, const struct frame_rule **rule);
