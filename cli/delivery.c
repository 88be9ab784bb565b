#include "delivery.h"

#include <errno.h>

#include "base/text.h"

struct tally_error *delivery_option(void *state, const struct option_spec *option,
				    const char *argument)
{
	struct delivery *delivery = state;
	if (option->id == 'o')
		delivery->path = argument;
	else if (!format_from_name(argument, &delivery->format))
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "unknown format '%.40s'", argument), "%s",
			option->help);
	return NULL;
}

struct tally_error *delivery_open(struct delivery *delivery, int fd)
{
	TRY(format_prepare(delivery->format));
	if (delivery->path && !text_equal(delivery->path, "-"))
		return output_to_file(&delivery->output, delivery->path);
	return output_to_descriptor(&delivery->output, delivery->path ? STDOUT_FILENO : fd);
}

static struct style style_for(const struct output *output, enum format format)
{
	struct style style = { .format = format, .width = output_terminal_width(output) };
	const char *no_colour = getenv("NO_COLOR");
	style.colour =
		style.width && !(no_colour && *no_colour) && !text_equal(getenv("TERM"), "dumb");
	return style;
}

static struct tally_error *write_to(struct output *output, const struct report *report,
				    enum format format, bool only_warnings)
{
	AUTO_FREE char *bytes = NULL;
	size_t length;
	FILE *stream = open_memstream(&bytes, &length);
	TRY_ALLOC(stream);
	struct tally_error *error = NULL;
	/* A blank line sets it off from what the command printed. */
	if (format == FORMAT_TEXT && !only_warnings && output->fd == STDERR_FILENO)
		fputc('\n', stream);
	if (only_warnings)
		report_render_warnings(report, style_for(output, format), stream);
	else
		error = report_render(report, style_for(output, format), stream);
	bool whole = fclose(stream) == 0;
	TRY(error);
	TRY_ALLOC(whole);
	return output_write(output, bytes, length);
}

struct tally_error *delivery_send(struct delivery *delivery, const struct report *report)
{
	struct output *output = &delivery->output,
		      terminal = { .name = "standard error", .fd = STDERR_FILENO };
	struct tally_error *error = write_to(output, report, delivery->format, false);
	if (output->fd == STDERR_FILENO)
		return error;
	/* Results that could not be saved must not be lost, and warnings must not be missed. */
	if (error && delivery->path && error->system_error != EPIPE)
		tally_error_free(write_to(&terminal, report, delivery->format, false));
	else if (output->fd != STDOUT_FILENO || delivery->format == FORMAT_CSV)
		tally_error_free(write_to(&terminal, report, FORMAT_TEXT, true));
	return error;
}

void delivery_free(struct delivery *delivery)
{
	output_free(&delivery->output);
}
