#include "base/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#ifdef BIND_LIBRARIES
void library_close(void *handle)
{
	(void)handle;
}
#else
static struct tally_error *missing(const struct library *library)
{
	bool starved = errno == ENOMEM;
	const char *cause = dlerror() ?: "";
	/* Of its own calls to the kernel, the loader leaves no errno, only words. */
	starved |= strstr(cause, "failed to map segment") ||
		   strstr(cause, "cannot map zero-fill") || strstr(cause, "annot allocate");
	struct tally_error *error =
		error_new(starved ? TALLY_ERROR_MEMORY : TALLY_ERROR_UNSUPPORTED,
			  "%s is needed for %s: %s", library->file, library->needed_for, cause);
	return starved ? error_advise(error, "allow more memory (ulimit -v)")
		       : error_advise(error, "install the package %s", library->package);
}

struct tally_error *library_open(const struct library *library, void *functions, void **handle)
{
	errno = 0;
	void *opened = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);
	if (!opened)
		return missing(library);
	for (size_t i = 0; library->symbols[i]; i++) {
		void *address = dlsym(opened, library->symbols[i]);
		if (!address) {
			struct tally_error *error = missing(library);
			dlclose(opened);
			return error;
		}
		memcpy((char *)functions + i * sizeof(address), &address, sizeof(address));
	}
	*handle = opened;
	return NULL;
}

void library_close(void *handle)
{
	if (handle)
		dlclose(handle);
}
#endif
