#include "count/holders/holders.h"

#include "count/holders/sources.h"
#include "host/files.h"
#include "host/identity.h"
#include "host/machine/tenants.h"
#include "host/processes.h"

void holders_free(struct holders *holders)
{
	arena_free(&holders->arena);
	*holders = (struct holders){ 0 };
}

const char *holder_kind_name(enum holder_kind kind)
{
	static const char names[][9] = { "process",  "unseen",	 "bpf",
					 "watchdog", "governor", "kernel" };
	return names[kind];
}

const char *held_counter_name(enum held_counter counter)
{
	static const char names[][8] = { "", "none", "core", "uncore" };
	return names[counter];
}

/* For when the CPUs' own lists could not be read. */
static struct tally_error *add_watchdog(struct search *search)
{
	if (tenants_watchdog(&search->machine.misread) != WATCHDOG_COUNTS)
		return NULL;
	struct cpus watched = *machine_online(&search->machine), mask;
	if (host_read_cpus(&search->machine.misread, &mask, SYSCTL_FOLDER "/watchdog_cpumask"))
		cpus_intersect(&watched, &mask);
	CPU_EACH(cpu, &watched)
		TRY(search_add(search, WATCHDOG_HOLDER,
			       (struct held_event){ "cycles", .counter = COUNTER_CORE,
						    .kept_by = KEPT_BY_KERNEL, .state = HELD_ACTIVE,
						    .pinned = true, .cpu = cpu }));
	return NULL;
}

/* Its events carry no mark of their maker, so it is known only by its setting. */
static struct tally_error *add_governor(struct search *search)
{
	struct holders *holders = search->holders;
	string_vec devices = { 0 };
	TRY_ALLOC(tenants_latency_devices(&search->machine.misread, &search->scratch, &devices));
	if (!devices.count)
		return NULL;
	struct holder governor = {
		HOLDER_GOVERNOR,
		.comm = "mem_latency governor",
		.command = text_list(&holders->arena, &devices, SIZE_MAX),
		.remedy = "grep -lx mem_latency " DEVFREQ_FOLDER "/*/governor, and write "
			  "'performance' to those files until you have finished",
	};
	TRY_ALLOC(governor.command && VEC_PUSH(&holders->arena, &holders->all, governor));
	return NULL;
}

/* The innermost systemd unit on the path @cgroup, or NULL. */
static const char *unit_of(struct arena *arena, const char *cgroup)
{
	const char *unit = NULL;
	for (char *rest = arena_copy(arena, cgroup), *part; (part = strsep(&rest, "/"));)
		if (word_is_listed(".service .scope", strrchr(part, '.')))
			unit = part;
	return unit;
}

/* Stopping the service that merely started a holder, such as sshd, would be bad advice. */
static bool leads_service(struct search *search, const struct holder *holder, pid_t parent)
{
	/* Users name their own cgroups, and this name goes into a command for them to paste. */
	static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				       "0123456789:_.@-";
	const char *unit = holder->unit;
	return unit && text_equal(strrchr(unit, '.'), ".service") &&
	       !unit[strspn(unit, harmless)] && *unit != '-' &&
	       text_equal(strrchr(holder->cgroup, '/') + 1, unit) && parent &&
	       !text_equal(host_cgroup_of(&search->machine.misread, &search->scratch, parent),
			   holder->cgroup);
}

static const char *remedy_for(struct search *search, const struct holder *holder, pid_t parent)
{
	struct arena *arena = &search->holders->arena;
	switch (holder->kind) {
	case HOLDER_PROCESS:
		if (!leads_service(search, holder, parent))
			return arena_printf(arena, "if it can be spared, end it: kill %d",
					    holder->pid);
		return arena_printf(arena, "if it can be spared, stop it: %s stop %s",
				    strstr(holder->cgroup, "/user@") ? "systemctl --user"
								     : "sudo systemctl",
				    holder->unit);
	case HOLDER_UNSEEN:
		return "if this is a container, run 'perftally holders' on its host";
	case HOLDER_BPF:
		return "if it can be spared, remove its pin, which 'sudo bpftool -f link' or 'map' "
		       "shows";
	case HOLDER_WATCHDOG:
		return WATCHDOG_REMEDY;
	default:
		return text_equal(holder->comm, "KVM")
			       ? "stop counting in the guest, or take its virtual PMU away"
			       : NULL;
	}
}

/* False if its process has vanished. */
static bool identify(struct search *search, struct holder *holder)
{
	struct arena *arena = &search->holders->arena;
	struct process process = { 0 };
	if (holder->pid) {
		holder->user = host_user_of(&search->machine.misread, arena, holder->pid);
		holder->command = host_command_of(&search->machine.misread, arena, holder->pid);
		holder->cgroup = host_cgroup_of(&search->machine.misread, arena, holder->pid);
		holder->unit = holder->cgroup ? unit_of(arena, holder->cgroup) : NULL;
		if (!host_describe_process(&search->machine.misread, holder->pid, &process) ||
		    process.ended)
			return false;
		holder->comm = arena_copy(arena, process.comm) ?: "";
	}
	VEC_EACH(event, &holder->events)
		if (!holder->remedy && held_event_competes(event))
			holder->remedy = remedy_for(search, holder, process.parent);
	return true;
}

static int by_kind_and_pid(const void *first, const void *second)
{
	const struct holder *a = first, *b = second;
	return ORDER_OF(a->kind, b->kind)
		       ?: ORDER_OF(a->pid, b->pid) ?: strverscmp(a->comm, b->comm);
}

static struct tally_error *fall_back(struct search *search, struct tally_error *refusal)
{
	struct holders *holders = search->holders;
	if (refusal->code == TALLY_ERROR_MEMORY)
		return refusal;
	holders->blind_spot = (struct reason){
		arena_printf(&holders->arena,
			     "%s, so this is what procfs shows: not where or whether events count",
			     refusal->cause),
		refusal->remedy ? arena_copy(&holders->arena, refusal->remedy) : NULL,
	};
	tally_error_free(refusal);
	TRY_ALLOC(holders->blind_spot.cause);
	return search_listed(search);
}

struct tally_error *holders_find(struct holders *holders)
{
	*holders = (struct holders){ 0 };
	AUTO(search_free) struct search search = { holders };
	struct inspection inspection;
	struct tally_error *refusal = host_inspect(&search.machine.misread, &search.scratch,
						   machine_online(&search.machine), &inspection);
	holders->inspected = !refusal;
	TRY(refusal ? fall_back(&search, refusal) : search_inspected(&search, &inspection));

	if (holders->inspected && !inspection.all_cpus)
		holders->blind_spot = (struct reason){
			"events on whole CPUs are forbidden here, so the kernel's own may be "
			"missing",
			"'perftally doctor' shows what forbids them",
		};
	bool has_watchdog = false;
	VEC_EACH(holder, &holders->all)
		has_watchdog |= holder->kind == HOLDER_WATCHDOG;
	if (holders->blind_spot.cause && !has_watchdog)
		TRY(add_watchdog(&search));
	TRY(add_governor(&search));

	size_t kept = 0;
	VEC_EACH(holder, &holders->all)
		if (identify(&search, holder))
			holders->all.items[kept++] = *holder;
	holders->all.count = kept;
	VEC_SORT(&holders->all, by_kind_and_pid);
	return machine_check(&search.machine, NULL);
}
