/* A binary, the kernel or a JIT's code: names, lines and bytes by address. All is read on demand.
 */
#pragma once

#include "base/reading.h"
#include "binary/perfdata/reader.h"

/* Addresses are the binary's own, as its symbols have them, wherever it was loaded. */
struct symbol {
	uint64_t start, end;
	const char *linker_name;
};

struct source_frame {
	const char *function; /* for people */
	const char *file;     /* or NULL */
	const char *folder;   /* of the compilation, or NULL */
	unsigned line;	      /* or 0 */
	unsigned first_line;  /* where the function is defined, or 0 */
};

typedef VEC(struct source_frame) source_frame_vec;

/* The kernel's list of symbols is slow to read, and holds those of all its modules. */
struct shared_listing {
	struct arena *arena;
	const char *text; /* starts as NULL */
};

/* Where binaries are looked for. A zeroed one has the defaults. */
struct module_search {
	const char *symfs, *kallsyms;
	struct shared_listing *listing; /* or NULL */
};

struct module;

/*
 * @path is as a mapping has it, or "/tmp/perf-PID.map" for a JIT's code. A binary that is missing
 * or has changed is no error. @recording, which may be NULL, must outlive the module.
 */
FALLIBLE module_new(const struct module_search *search, const struct recording *recording,
		    const char *path, struct build_id id, bool kernel, struct module **module);
void module_free(struct module *module);

/*
 * For a binary without a build id: whether the file at @path is another than the one with @number,
 * or has changed since it was mapped, @age nanoseconds before the recording ended. module_outdate()
 * then keeps a new module from using it.
 */
bool binary_is_outdated(const struct module_search *search, const struct recording *recording,
			const char *path, struct file_number number, uint64_t age);
void module_outdate(struct module *module);

const char *module_path(const struct module *module);
const char *module_name(const struct module *module); /* without its folder */

/* Why it lacks some or all names, as "it has changed since the recording"; or NULL. */
const struct reason *module_problem(struct module *module);

/* The address of what is at @offset in the file. */
uint64_t module_address(struct module *module, uint64_t offset);

/*
 * The same for a process's @address in a mapping with this @start and @offset. It is right for the
 * kernel, its modules and a JIT's code too, whose offsets are not those of a file.
 */
uint64_t module_locate(struct module *module, uint64_t address, uint64_t start, uint64_t offset);

/* NULL if no function holds @address. The same function always gives the same pointer. */
const struct symbol *module_symbol(struct module *module, uint64_t address);

/*
 * The same, but a function that only the unwind tables know, as in a stripped binary, is found
 * too. It is named after its start, as "0x1234".
 */
const struct symbol *module_function(struct module *module, uint64_t address);

/* For people: demangled, which is slow the first time. */
const char *module_symbol_name(struct module *module, const struct symbol *symbol);

/*
 * Replaces @frames with those at @address, from the innermost inlined function out. There is at
 * least one. Their texts live as long as the module.
 */
FALLIBLE module_source(struct module *module, uint64_t address, struct arena *arena,
		       source_frame_vec *frames);

/* The bytes from @address to the end of its segment, or NULL. */
const uint8_t *module_bytes(struct module *module, uint64_t address, size_t *size);
unsigned module_machine(struct module *module); /* EM_X86_64 and so on; or EM_NONE */
