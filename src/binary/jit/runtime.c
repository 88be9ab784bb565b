#include "binary/jit/runtime.h"

#include <ctype.h>

#include "base/text.h"

enum {
	FIRST_PYTHON_WITH_MAPS = 12, /* after "3." */
};

enum runtime runtime_of_file(const char *path)
{
	const char *name = basename(path);
	if (word_is_listed("node nodejs", name) || text_after(name, "libnode.so"))
		return RUNTIME_NODE;
	if (text_equal(name, "libjvm.so"))
		return RUNTIME_JVM;
	const char *version = text_after(name, "python") ?: text_after(name, "libpython");
	if (text_after(version, "2."))
		return RUNTIME_OLD_PYTHON;
	if (!(version = text_after(version, "3.")) || !isdigit((unsigned char)*version))
		return RUNTIME_NONE;
	return strtoul(version, NULL, 10) >= FIRST_PYTHON_WITH_MAPS ? RUNTIME_PYTHON
								    : RUNTIME_OLD_PYTHON;
}

const char *runtime_name(enum runtime runtime)
{
	return runtime == RUNTIME_NODE ? "node" : runtime == RUNTIME_JVM ? "the JVM" : "Python";
}

const char *runtime_advice(struct arena *arena, enum runtime runtime, int32_t living)
{
	switch (runtime) {
	case RUNTIME_NODE:
		return "start it as 'node --perf-basic-prof --interpreted-frames-native-stack'";
	case RUNTIME_JVM:
		return living ? arena_printf(arena,
					     "run 'jcmd %d Compiler.perfmap', and sample again",
					     living)
			      : "start it as 'java -XX:+UnlockDiagnosticVMOptions "
				"-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer'";
	case RUNTIME_PYTHON:
		return "start Python with '-X perf'";
	case RUNTIME_OLD_PYTHON:
		return "use Python 3.12 or newer with '-X perf'; or start this one with "
		       "'-m cProfile', which times its functions itself";
	default:
		return "have the program write that file, with a line 'START SIZE NAME' for each "
		       "function";
	}
}
