/* One function's source and instructions, for people. */
#pragma once

#include "tools/report/annotation.h"

struct annotation_view {
	struct report *report;
	const struct annotation *function;
	bool unfolded, no_source, no_disassembly;
};

void annotation_show(const struct annotation_view *view);
