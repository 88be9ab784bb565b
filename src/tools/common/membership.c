#include "tools/common/membership.h"

#include <errno.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/text.h"
#include "host/storage/place.h"

struct tally_error *membership_find(struct membership *member, struct arena *arena, unsigned pass)
{
	*member = (struct membership){ host_rank(), .pass = pass };
	struct rank *rank = &member->rank;
	if (!rank->launcher && !pass)
		return NULL;
	if (!rank->launcher)
		*rank = (struct rank){ .size = 1, .leads_node = true };
	struct utsname system;
	struct timespec now;
	uname(&system);
	clock_gettime(CLOCK_REALTIME, &now);
	member->started = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
	/* In containers, all nodes may have one name. */
	const char *node = text_equal(rank->launcher, "slurm") ? getenv("SLURMD_NODENAME") : NULL;
	TRY_ALLOC(member->host = arena_copy(arena, node ?: system.nodename));
	member->launch = host_launch_id(arena, rank);
	if (!rank_has_peers(rank))
		return NULL;
	member->label = rank->size
				? arena_printf(arena, "rank %u of %u on %s", rank->index,
					       rank->size, member->host)
				: arena_printf(arena, "rank %u on %s", rank->index, member->host);
	TRY_ALLOC(member->label);
	return NULL;
}

struct tally_error *membership_enter_folder(const struct membership *member, struct arena *arena,
					    const char *ending, const char **path)
{
	if (!**path)
		return error_new(TALLY_ERROR_INVALID, "the name of the folder is empty");
	if (!place_make_folders(*path, 0777))
		return place_explain(error_system(errno, "cannot make the folder '%.200s'", *path));
	const char *pass = member->pass ? arena_printf(arena, ".pass-%u", member->pass) : "";
	TRY_ALLOC(pass && (*path = arena_printf(arena, "%s%srank-%u%s%s", *path,
						strchr(*path, '\0')[-1] == '/' ? "" : "/",
						member->rank.index, pass, ending)));
	return NULL;
}

struct report membership_sign(const struct membership *member, const struct report *report)
{
	struct report copy = *report;
	const struct rank *rank = &member->rank;
	copy.arena = (struct arena){ 0 };
	copy.fields.count = copy.fields.capacity = 0;
	copy.fields.items = NULL;
	report_field(&copy, "rank", cell_number(rank->index, 0));
	report_field(&copy, "ranks", rank->size ? cell_number(rank->size, 0) : CELL_NO_VALUE);
	report_field(&copy, "host", cell_text(member->host));
	report_field(&copy, "launcher", cell_text_or_null(rank->launcher));
	report_field(&copy, "launch", cell_text_or_null(member->launch));
	report_field(&copy, "launched", cell_number(member->started, 0));
	VEC_EACH(field, &report->fields)
		report_field(&copy, field->key, field->cell);
	if (member->label)
		copy.title = report_printf(&copy, "[%s]%s%s", member->label,
					   report->title ? " " : "", report->title ?: "");
	return copy;
}

struct tally_error *membership_refuse_rerun(const char *option)
{
	return error_new(TALLY_ERROR_INVALID,
			 "%s would run the command again, which one rank of a job cannot do "
			 "(PERFTALLY_NO_RANK=1 allows it, for tasks that work alone)",
			 option);
}

struct tally_error *refuse_if_rank(const char *command)
{
	struct rank rank = host_rank();
	return rank_has_peers(&rank)
		       ? error_advise(
				 membership_refuse_rerun(command),
				 "give it whole launches: perftally %s 'mpirun ...' 'mpirun ...'",
				 command)
		       : NULL;
}

void warn_of_launcher(struct report *report, const char *launcher)
{
	report_warn(
		report,
		text_equal(launcher, "srun")
			? "the counts are of srun alone: Slurm's daemons start its tasks, and none "
			  "of them is counted"
			: report_printf(report,
					"the counts are of %s and the ranks on this host "
					"together; ranks on other hosts are not counted",
					launcher),
		report_printf(report,
			      "to measure every rank, have %s start perftally, with -o FOLDER/",
			      launcher));
}
