/* Holders as procfs shows them: only processes, and only those that this user may read. */
#include <errno.h>
#include <sys/param.h>

#include "count/holders/sources.h"
#include "host/perf/references.h"
#include "host/processes.h"

static struct tally_error *add_process(struct search *search, pid_t pid,
				       const struct references *references)
{
	struct holder who = { HOLDER_PROCESS, pid };
	VEC_EACH(descriptor, &references->descriptors) {
		struct held_event event = { .kept_by = KEPT_BY_DESCRIPTOR, .cpu = -1 };
		if (descriptor->described)
			TRY(search_name(search, &descriptor->attr, descriptor->pmu_type, NULL,
					&event));
		TRY(search_add(search, who, event));
	}
	/* Mappings and links mostly go with a descriptor. Only a surplus proves further events. */
	for (size_t i = references->descriptors.count;
	     i < MAX(references->mappings, references->bpf_links); i++) {
		unsigned kept_by = i < references->mappings ? KEPT_BY_MAPPING : KEPT_BY_BPF_LINK;
		TRY(search_add(search, who, (struct held_event){ .kept_by = kept_by, .cpu = -1 }));
	}
	return NULL;
}

struct tally_error *search_listed(struct search *search)
{
	process_vec processes = { 0 };
	TRY(host_list_processes(&search->scratch, &processes));
	if (!processes.count && !host_list(NULL, &search->scratch, &(string_vec){ 0 }, "/proc"))
		return error_advise(error_system(errno, "cannot list the processes in /proc"),
				    "sudo mount -t proc proc /proc");
	pid_t self = getpid();
	VEC_EACH(process, &processes) {
		struct references references;
		if (process->pid == self || process->ended || process->of_kernel)
			continue;
		if (host_read_references(&search->machine.misread, &search->scratch, process->pid,
					 &references))
			TRY(add_process(search, process->pid, &references));
		else if (errno == ENOMEM)
			return error_no_memory();
		else if (errno != ENOENT && errno != ESRCH)
			search->holders->unreadable++;
	}
	return NULL;
}
