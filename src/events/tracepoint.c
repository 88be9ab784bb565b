/* SYSTEM:NAME, with wildcards. */
#include <errno.h>

#include "events/resolve.h"
#include "host/tracepoints.h"

struct tally_error *tracepoints_explain(struct resolver *resolver, struct word name)
{
	int number = resolver->closed_tracefs;
	struct tally_error *error = error_system(
		number, "cannot look up the tracepoint '%.80s' in /sys/kernel/tracing", name.text);
	if (number == EACCES || number == EPERM)
		return error_advise(error_reword(error,
						 "no permission to use the tracepoint '%.80s': "
						 "only root can read tracefs here",
						 name.text),
				    "run perftally with sudo");
	return error_advise(error, "sudo mount -t tracefs tracefs /sys/kernel/tracing");
}

static struct tally_error *add_tracepoint(struct resolver *resolver, struct word typed,
					  const char *name)
{
	int64_t id;
	int system_length = (int)strcspn(name, ":");
	if (!host_read_number_at(&id, resolver->tracefs, "events/%.*s/%s/id", system_length, name,
				 name + system_length + 1)) {
		resolver->closed_tracefs = errno;
		return tracepoints_explain(resolver, typed);
	}
	TRY(resolve_numbers(resolver, PERF_TYPE_TRACEPOINT, (uint64_t[3]){ (uint64_t)id }));
	TRY_ALLOC(VEC_LAST(&resolver->list->events)->name = arena_copy(resolver->arena, name));
	return NULL;
}

struct tally_error *resolve_tracepoints(struct resolver *resolver, struct word name)
{
	resolver->closed_tracefs = 0;
	const char *colon = strchr(name.text, ':');
	if (!colon || colon == name.text || !colon[1] || strchr(colon + 1, ':'))
		return NULL;
	AUTO(arena_free) struct arena scratch = { 0 };
	const char *system = arena_copy_n(&scratch, name.text, (size_t)(colon - name.text));
	TRY_ALLOC(system);
	struct misread *misread = &resolver->machine->misread;
	string_vec found = { 0 };
	if (!tracepoints_match(misread, &resolver->tracefs, &scratch, system, colon + 1, &found)) {
		resolver->closed_tracefs = errno;
		return NULL;
	}
	VEC_EACH(match, &found)
		TRY(add_tracepoint(resolver, name, *match));

	string_vec siblings = { 0 };
	if (!found.count &&
	    tracepoints_match(misread, &resolver->tracefs, &scratch, system, "*", &siblings) &&
	    siblings.count)
		return resolver_unknown(resolver, name, "tracepoint", &siblings,
					"'perftally list tracepoint' shows them all");
	return NULL;
}
