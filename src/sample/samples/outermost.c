/*
 * A frame-pointer chain has no end mark: it stops where a function did not keep the pointer. So it
 * is whole only if it has reached a function in which threads start. That need not be the very
 * first, as C libraries are mostly built without frame pointers.
 */
#include "base/text.h"
#include "sample/samples/index.h"

static bool is_one_of(const char *name, const char *names)
{
	size_t length = strcspn(name, "@");
	for (; *names; names += strlen(names) + 1)
		if (strlen(names) == length && !memcmp(names, name, length))
			return true;
	return false;
}

static bool has_outermost_name(const struct symbol *symbol)
{
	return is_one_of(symbol->linker_name,
			 "main\0_start\0_dl_start\0_dl_start_user\0"
			 /* glibc */
			 "__libc_start_main\0__libc_start_main_impl\0__libc_start_call_main\0"
			 "start_thread\0thread_start\0clone\0__clone\0clone3\0__clone3\0"
			 "__start_context\0"
			 /* musl, Bionic and Go */
			 "libc_start_main_stage2\0__libc_init\0__start_thread\0"
			 "_ZL15__pthread_startPv\0runtime.goexit\0runtime.goexit.abi0\0"
			 "runtime.mstart\0runtime.mstart.abi0\0");
}

/*
 * A stripped glibc has no names for the callers of main() and of a thread's function. Each is
 * right before the exported function that it serves, in the same source file.
 */
static struct tally_error *is_hidden_starter(const struct function *function, bool *starts)
{
	enum {
		FUNCTION_ALIGNMENT = 64
	};
	const struct symbol *next = NULL;
	if (!function->named && text_after(module_name(function->module), "libc.so"))
		TRY(module_symbol(function->module, function->symbol->end + FUNCTION_ALIGNMENT,
				  &next));
	*starts = next && is_one_of(next->linker_name, "__libc_start_main\0pthread_create\0");
	return NULL;
}

struct tally_error *function_find_role(const struct function *function, uint8_t *role)
{
	bool starts = function->symbol && has_outermost_name(function->symbol);
	if (function->symbol && !starts)
		TRY(is_hidden_starter(function, &starts));
	*role = starts ? ROLE_OUTERMOST : ROLE_INNER;
	return NULL;
}
