#include "host/perf/references.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

/* The whole target: that of any real file starts with a slash. */
#define EVENT_FILE "anon_inode:[perf_event]"

static uint64_t number_in(const char *info, const char *key)
{
	return strtoull(host_field(info, key) ?: "", NULL, 0);
}

static bool add_descriptor(struct misread *misread, struct arena *arena, const char *folder,
			   const char *fd, const char *target, struct references *references)
{
	bool is_event = text_equal(target, EVENT_FILE);
	if (!is_event && !text_equal(target, "anon_inode:bpf_link"))
		return true;
	char info[1024] = "";
	host_read(misread, info, sizeof(info), "%s/fdinfo/%s", folder, fd);
	if (!is_event) {
		references->bpf_links += !!text_after(host_field(info, "link_type") ?: "", "perf");
		return true;
	}
	struct event_descriptor descriptor = {
		.described = host_field(info, "perf_event_attr.type") != NULL,
		.pmu_type = (uint32_t)number_in(info, "pmu_type"),
		.attr = { .type = (uint32_t)number_in(info, "perf_event_attr.type"),
			  .config = number_in(info, "perf_event_attr.config"),
			  .config1 = number_in(info, "perf_event_attr.config1"),
			  .config2 = number_in(info, "perf_event_attr.config2") },
	};
	return VEC_PUSH(arena, &references->descriptors, descriptor);
}

static bool read_descriptors(struct misread *misread, struct arena *arena, const char *folder,
			     struct references *references)
{
	char path[64];
	snprintf(path, sizeof(path), "%s/fd", folder);
	int fd = host_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	if (!listing) {
		misread_note(misread, path);
		release_descriptor(&fd);
		return false;
	}
	bool whole = true;
	for (struct dirent *entry; whole && (entry = readdir(listing));) {
		char target[32] = "";
		if (readlinkat(fd, entry->d_name, target, sizeof(target) - 1) >= 0)
			whole = add_descriptor(misread, arena, folder, entry->d_name, target,
					       references);
		else
			whole = errno != EACCES && errno != EPERM;
	}
	int number = errno;
	closedir(listing);
	errno = number;
	return whole;
}

/* An event's buffer is mapped from offset 0; a second mapping, further on, is its trace area. */
static size_t count_mappings(char *maps)
{
	size_t count = 0;
	for (char *line; (line = strsep(&maps, "\n"));) {
		int offset = 0, path = 0;
		if (!strstr(line, EVENT_FILE))
			continue;
		sscanf(line, "%*s %*s %n%*s %*s %*s %n", &offset, &path);
		count += text_equal(line + path, EVENT_FILE) && !strtoull(line + offset, NULL, 16);
	}
	return count;
}

bool host_read_references(struct misread *misread, struct arena *arena, pid_t pid,
			  struct references *references)
{
	*references = (struct references){ 0 };
	AUTO(arena_free) struct arena scratch = { 0 };
	char folder[48];
	snprintf(folder, sizeof(folder), "/proc/%d", pid);
	char *maps = host_read_all(misread, &scratch, NULL, "%s/maps", folder);

	/* A first thread that has ended shows neither memory nor descriptors; the others do. */
	string_vec threads = { 0 };
	if (maps && !*maps && !host_list(misread, &scratch, &threads, "%s/task", folder))
		return false;
	for (size_t i = 0; i < threads.count && !(maps && *maps); i++) {
		snprintf(folder, sizeof(folder), "/proc/%d/task/%s", pid, threads.items[i]);
		maps = host_read_all(misread, &scratch, NULL, "%s/maps", folder);
	}
	if (!maps)
		return false;
	/* It is ending, and its descriptors have been given to root. */
	if (!*maps)
		return true;
	references->mappings = count_mappings(maps);
	return read_descriptors(misread, arena, folder, references);
}
