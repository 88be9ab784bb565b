/* Finding the file behind a command's name. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "host/process/child.h"
#include "host/storage/claims.h"

/* 0 if @path can be executed, or the errno that says why not. Claims it. */
static int obstacle(const char *path)
{
	struct stat file;
	if (stat(path, &file))
		return errno;
	if (S_ISDIR(file.st_mode))
		return EISDIR;
	if (faccessat(AT_FDCWD, path, X_OK, AT_EACCESS))
		return errno;
	claim_open_input(&file);
	return 0;
}

struct tally_error *child_find_program(struct arena *arena, const char *name, const char **path)
{
	if (strchr(name, '/')) {
		*path = name;
		int number = obstacle(name);
		return number ? error_system(number, "cannot run '%.200s'", name) : NULL;
	}
	const char *folder = getenv("PATH") ?: _PATH_DEFPATH, *refused = NULL;
	int refusal = 0;
	for (const char *end = ":"; *name && *end; folder = end + 1) {
		end = strchrnul(folder, ':');
		int length = (int)(end - folder);
		TRY_ALLOC(*path = arena_printf(arena, "%.*s/%s", length ?: 1, length ? folder : ".",
					       name));
		int number = obstacle(*path);
		if (!number)
			return NULL;
		if (number != ENOENT && number != EISDIR && !refused && access(*path, F_OK) == 0) {
			refused = *path;
			refusal = number;
		}
	}
	if (refused)
		return error_system(refusal, "cannot run '%s'", refused);
	return error_reword(error_system(ENOENT, "search"),
			    "cannot run '%.200s': command not found", name);
}

bool child_program_is_privileged(const char *path)
{
	struct stat file;
	if (stat(path, &file))
		return false;
	return file.st_mode & (S_ISUID | S_ISGID) || faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) ||
	       getxattr(path, "security.capability", NULL, 0) > 0;
}

bool child_program_is_plain(const char *path)
{
	char magic[SELFMAG];
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, magic, sizeof(magic)) == sizeof(magic) &&
	       memcmp(magic, ELFMAG, sizeof(magic)) == 0 && !child_program_is_privileged(path) &&
	       geteuid() == getuid() && getegid() == getgid();
}
