/* The machine's files: a folder that stands for the root, and the few that change over it. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "host/files.h"
#include "host/storage/output.h"
#include "kernel.h"

enum {
	STAT_FIELDS = 52,
};

/* Cuts @line at the colon that ends its path, and gives what follows. */
static char *split_line(char *line)
{
	char *to = line, *from = line;
	for (; *from && *from != ':'; from++)
		*to++ = *(from += from[0] == '\\' && from[1] == ':');
	bool whole = *from == ':';
	*to = '\0';
	if (!whole || *line != '/' || strstr(line, "/../"))
		sim_fail("'%s' is not a line of a capture", line);
	return from + 1;
}

static int create(int root, char *path)
{
	const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
	int fd = openat(root, path, flags, 0644);
	for (char *slash = path; fd < 0 && (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdirat(root, path, 0755);
	}
	return fd < 0 ? openat(root, path, flags, 0644) : fd;
}

static void unpack_capture(FILE *capture, int root)
{
	AUTO_FREE char *line = NULL;
	size_t size;
	while (getline(&line, &size, capture) > 0) {
		if (*line == '#' || *line == '\n')
			continue;
		const char *text = split_line(line);
		AUTO_CLOSE int fd = create(root, line + strspn(line, "/"));
		/* An empty line stands for an empty file, unless other lines came before it. */
		bool empty = *text == '\n' && fd >= 0 && lseek(fd, 0, SEEK_END) == 0;
		if (fd < 0 || (!empty && !host_write_all(fd, text, strlen(text))))
			sim_fail("cannot unpack %s: %s", line, strerror(errno));
	}
}

void tree_unpack(const char *machine, const char *folder)
{
	FILE *capture = tmpfile();
	if (capture && machine_print(machine, capture)) {
		rewind(capture);
	} else if (capture) {
		fclose(capture);
		capture = fopen(machine, "re");
	}
	if (!capture)
		sim_fail("'%s' is no model, capture or folder: %s", machine, strerror(errno));
	mkdir(folder, 0755);
	AUTO_CLOSE int root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root < 0)
		sim_fail("cannot unpack into %s: %s", folder, strerror(errno));
	unpack_capture(capture, root);
	fclose(capture);
}

void tree_mount(const char *machine)
{
	sim.root = strchr(machine, '/') ? open(machine, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	if (sim.root >= 0)
		return;
	const char *made =
		mkdtemp(sim_printf("%s/perftally-sim.XXXXXX", getenv("TMPDIR") ?: "/tmp"));
	if (!made || !(sim.scratch = strdup(made)))
		sim_fail("cannot make a temporary folder: %s", strerror(errno));
	tree_unpack(machine, sim.scratch);
	sim.root = open(sim.scratch, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

void tree_unmount(void)
{
	if (sim.running)
		release_descriptor(&sim.root);
	if (sim.scratch)
		nftw(sim.scratch, remove_one, 16, FTW_DEPTH | FTW_PHYS);
	free(TAKE(sim.scratch));
}

void tree_override(const char *path, const char *text)
{
	SIM_PUSH(&sim.overrides, (struct override){ path, text });
}

static int open_text(const char *text)
{
	int fd = memfd_create("sim", MFD_CLOEXEC);
	if (fd < 0 || dprintf(fd, "%s\n", text) < 0 || lseek(fd, 0, SEEK_SET))
		sim_fail("cannot make a file in memory: %s", strerror(errno));
	return fd;
}

/* Has the state, the number of threads and the CPU; the other fields are 0. */
static const char *describe_task(const struct task *task)
{
	const char *text = sim_printf("%d (work) %c", task->pid, task_phase(task) ? 'R' : 'S');
	int threads = 0;
	VEC_EACH(other, &sim.tasks)
		threads += (*other)->process == task->process && !(*other)->ended;
	for (int field = 4; field <= STAT_FIELDS; field++)
		text = sim_printf("%s %d", text,
				  field == 20	? threads
				  : field == 39 ? task->cpu
						: 0);
	return text;
}

static const struct task *task_of_stat_file(const char *path)
{
	const char *digits = text_after(path, "/proc/");
	char *rest = NULL;
	pid_t pid = digits ? (pid_t)strtol(digits, &rest, 10) : 0;
	return text_equal(rest, "/stat") ? task_find(pid) : NULL;
}

int tree_open(int folder, const char *path, int flags)
{
	if (*path != '/')
		return openat(folder, path, flags | O_CLOEXEC, 0644);
	for (size_t i = sim.overrides.count; i-- > 0;) {
		const struct override *override = &sim.overrides.items[i];
		const char *rest = text_after(path, override->path);
		if (!rest || (*rest && *rest != '/'))
			continue;
		if (override->text && (flags & O_ACCMODE) != O_RDONLY)
			sim_fail("the scenario has set %s; to write to it, set it in the folder",
				 path);
		errno = ENOENT;
		return override->text ? open_text(override->text) : -1;
	}
	const struct task *task = task_of_stat_file(path);
	if (task)
		return open_text(describe_task(task));
	path += strspn(path, "/");
	return openat(sim.root, *path ? path : ".", flags | O_CLOEXEC, 0644);
}

const char *tree_read(const char *path)
{
	char text[HOST_LINE_MAX];
	AUTO_CLOSE int fd = tree_open(AT_FDCWD, path, O_RDONLY);
	ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof(text));
	if (length < 0)
		return NULL;
	return sim_printf("%.*s", (int)length - (length && text[length - 1] == '\n'), text);
}
