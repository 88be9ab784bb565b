#include "cli/common/delivery.h"

#include <errno.h>

#include "base/text.h"
#include "report/render.h"

struct tally_error *delivery_option(void *state, const struct option_spec *option,
				    const char *argument)
{
	struct delivery *delivery = state;
	delivery->format_chosen |= option->id != 'o';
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
	if (text_equal(delivery->path, "-") && !delivery->descriptor) {
		delivery->path = NULL;
		fd = STDOUT_FILENO;
	}
	if (!delivery->path || delivery->descriptor)
		return output_to_descriptor(&delivery->output, delivery->descriptor ?: fd);
	return output_to_file(&delivery->output, delivery->path,
			      delivery->appends	  ? OUTPUT_APPEND
			      : delivery->streams ? OUTPUT_STREAM
			      : delivery->updates ? OUTPUT_UPDATE
						  : OUTPUT_REPLACE);
}

static struct tally_error *compose_into(const struct delivery *delivery, struct output *output,
					output_composer *compose, void *context)
{
	/* Others may be writing to the same place, and a single write does not mix with theirs. */
	bool shared = delivery->appends ||
		      (delivery->member && delivery->member->label && output->fd >= 0);
	if (!shared)
		return output_compose(output, compose, context);
	AUTO(memstream_free) struct memstream draft = { 0 };
	TRY_ALLOC(memstream_open(&draft));
	TRY(compose(context, draft.stream));
	return output_write_memory(output, &draft);
}

struct tally_error *delivery_compose(struct delivery *delivery, output_composer *compose,
				     void *context)
{
	return compose_into(delivery, &delivery->output, compose, context);
}

static struct style style_for(const struct output *output, enum format format)
{
	struct style style = { .format = format, .width = output_terminal_width(output) };
	const char *no_colour = getenv("NO_COLOR");
	style.colour =
		style.width && !(no_colour && *no_colour) && !text_equal(getenv("TERM"), "dumb");
	return style;
}

static struct tally_error *write_to(const struct delivery *delivery, struct output *output,
				    const struct report *report, struct style style,
				    const char *before)
{
	const struct membership *member = delivery->member;
	AUTO(report_free) struct report own = { 0 };
	if (member) {
		own = membership_sign(member, report);
		report = &own;
		style.rank = member->label ? &member->rank.index : NULL;
	}
	return compose_into(delivery, output, rendering_compose,
			    &(struct rendering){ report, style, before });
}

static const struct output terminal = { .name = "standard error", .fd = STDERR_FILENO };

void delivery_warn(const struct delivery *delivery, const struct report *report, bool may_mix)
{
	struct output output = terminal;
	AUTO(memstream_free) struct memstream draft = { 0 };
	bool mixes = delivery->output.fd == STDERR_FILENO;
	if ((mixes && !(may_mix && delivery->format == FORMAT_TEXT)) || !memstream_open(&draft))
		return;
	struct style style = style_for(&output, FORMAT_TEXT);
	if (delivery->member && delivery->member->label)
		style.rank = &delivery->member->rank.index;
	report_render_warnings(report, style, draft.stream);
	tally_error_free(output_write_memory(&output, &draft));
}

static struct style next_style(struct delivery *delivery, bool afresh)
{
	struct style style = style_for(&delivery->output, delivery->format);
	style.one_line = delivery->streams || delivery->appends;
	style.continued = (delivery->parts_sent++ && !afresh) ||
			  (delivery->appends && output_has_content(&delivery->output) &&
			   style.format == FORMAT_CSV);
	return style;
}

struct tally_error *delivery_send(struct delivery *delivery, const struct report *report)
{
	struct output *output = &delivery->output, instead = terminal;
	bool after_parts = delivery->parts_sent;
	struct style style = next_style(delivery, delivery->format != FORMAT_CSV);
	/* A blank line sets it off from what the command printed. */
	bool set_off =
		(style.format == FORMAT_TEXT && output->fd == STDERR_FILENO) ||
		(after_parts && (style.format == FORMAT_TEXT || style.format == FORMAT_MARKDOWN));
	struct tally_error *error = write_to(delivery, output, report, style, set_off ? "\n" : "");
	if (output->fd == STDERR_FILENO)
		return error;
	/* Results that could not be saved must not be lost, and warnings must not be missed. */
	if (error && delivery->path && error->system_error != EPIPE)
		tally_error_free(write_to(delivery, &instead, report,
					  style_for(&instead, delivery->format), ""));
	else if (output->fd != STDOUT_FILENO || delivery->format == FORMAT_CSV)
		delivery_warn(delivery, report, false);
	return error;
}

struct tally_error *delivery_send_part(struct delivery *delivery, const struct report *report,
				       bool clear)
{
	struct style style = next_style(delivery, clear);
	style.more_follows = true;
	return write_to(delivery, &delivery->output, report, style, clear ? CLEAR_SCREEN : "");
}

void delivery_free(struct delivery *delivery)
{
	output_free(&delivery->output);
}
