#include "report/complaints.h"

#include "base/text.h"

enum {
	NAMES_SHOWN = 6,
};

struct complaint {
	enum tally_status status;
	struct reason reason;
	string_vec names;
	bool asked_for;
};

void names_add(struct report *report, string_vec *names, const char *name)
{
	VEC_EACH(known, names)
		if (known - names->items <= NAMES_SHOWN && text_equal(*known, name))
			return;
	REPORT_PUSH(report, names, name);
}

const char *names_list(struct report *report, const string_vec *names)
{
	return report_keep(report, text_list(&report->arena, names, NAMES_SHOWN));
}

void complaints_add(struct report *report, complaint_vec *complaints, const char *name,
		    const struct reading *reading, bool asked_for)
{
	struct complaint *same = NULL;
	VEC_EACH(complaint, complaints)
		if (complaint->status == reading->status &&
		    text_equal(complaint->reason.cause, reading->reason.cause))
			same = complaint;
	if (!same && !REPORT_PUSH(report, complaints,
				  (struct complaint){ reading->status, reading->reason }))
		return;
	same = same ?: VEC_LAST(complaints);
	if (!same->names.count || *VEC_LAST(&same->names) != name)
		names_add(report, &same->names, name);
	same->asked_for |= asked_for;
}

void complaints_tell(struct report *report, const complaint_vec *complaints)
{
	VEC_EACH(complaint, complaints)
		(complaint->asked_for ? report_warn : report_note)(
			report,
			report_printf(report, "%s: %s: %s", tally_status_name(complaint->status),
				      names_list(report, &complaint->names),
				      complaint->reason.cause),
			complaint->reason.remedy);
}
