#include "tools/profile/agent.h"

#include <sys/mman.h>

#include "base/text.h"
#include "binary/symbols/cache.h"
#include "binary/symbols/image.h"

#define CACHE_AGENT "-jvm-agent.so"

static const unsigned char agent[] = {
#include "jvm_agent.inc"
};

/* A JVM takes no agent while it archives classes. */
static bool forbids_agents(const char *options)
{
	return options && (strstr(options, "-Xshare:dump") || strstr(options, "-XX:AOT") ||
			   strstr(options, "ArchiveClassesAtExit") ||
			   strstr(options, "AutoCreateSharedArchive"));
}

static bool is_java(const char *program, char *const *argv)
{
	for (; *argv; argv++)
		if (forbids_agents(*argv))
			return false;
	return text_equal(basename(program), "java") &&
	       !forbids_agents(getenv("JAVA_TOOL_OPTIONS")) &&
	       !forbids_agents(getenv("JDK_JAVA_OPTIONS"));
}

/* Its file system may forbid that. */
static bool can_be_loaded(const char *path)
{
	AUTO_CLOSE int fd = host_open_regular(path);
	void *code = mmap(NULL, sizeof(agent), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	return code != MAP_FAILED && !munmap(code, sizeof(agent));
}

static struct tally_error *install(struct arena *arena, const char *program, const char **option)
{
	AUTO(image_close) struct image java = { 0 };
	AUTO(image_close) struct image own = { 0 };
	char *copy = arena_array(arena, sizeof(agent), 1);
	const char *path;
	TRY_ALLOC(copy);
	TRY(image_open(&java, program));
	TRY(image_open_bytes(&own, "the agent", memcpy(copy, agent, sizeof(agent)), sizeof(agent)));
	if (java.header.e_machine != own.header.e_machine)
		return NULL;
	TRY(cache_put(own.id, CACHE_AGENT, (struct mapping){ (const char *)agent, sizeof(agent) },
		      CACHE_LIMIT));
	TRY(cache_path(arena, own.id, CACHE_AGENT, &path));
	/* The JVM would take the option apart at one of those. */
	if (path && !strpbrk(path, " \t\n\v\f\r'\"=") && can_be_loaded(path))
		TRY_ALLOC(*option = arena_printf(arena, "-agentpath:%s=%.*s", path,
						 (int)(strrchr(path, '/') - path), path));
	return NULL;
}

struct tally_error *agent_option(struct arena *arena, const char *program, char *const *argv,
				 const char **option)
{
	*option = NULL;
	return is_java(program, argv) ? error_ignore_unless_memory(install(arena, program, option))
				      : NULL;
}
