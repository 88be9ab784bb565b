#include "cli/common/recorded.h"

#include "base/text.h"
#include "binary/perfdata/format.h"
#include "host/storage/claims.h"
#include "host/storage/storage.h"

bool recorded_option(struct recorded_choice *choice, const struct option_spec *option,
		     const char *argument)
{
	choice->without_launcher |= option->id == OPTION_NO_LAUNCHER;
	const char **value = option->id == 'i'			   ? &choice->path
			     : option->id == OPTION_RECORDED_EVENT ? &choice->event
			     : option->id == OPTION_WINDOW	   ? &choice->window
			     : option->id == OPTION_SYMFS	   ? &choice->search.symfs
			     : option->id == OPTION_KALLSYMS	   ? &choice->search.kallsyms
								   : NULL;
	if (value)
		*value = argument;
	if (option->id == OPTION_KALLSYMS)
		claim_input(argument);
	return option->id == OPTION_NO_LAUNCHER || value;
}

/* To `record`, -o names the recording, so it is easily given here in place of -i. */
struct tally_error *recorded_open_delivery(struct delivery *delivery)
{
	const char *path = delivery->path;
	AUTO_CLOSE int fd = path && !text_equal(path, "-") ? host_open_regular(path) : -1;
	uint64_t magic;
	if (fd >= 0 && read(fd, &magic, sizeof(magic)) == sizeof(magic) && magic == PERFDATA_MAGIC)
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "%s is a recording, which the report would replace",
					      path),
				    "give -o another name");
	return delivery_open(delivery, STDOUT_FILENO);
}

int recorded_status(const struct recorded *recorded)
{
	return recorded->sums.recording.damage ? EXIT_DAMAGED : 0;
}
