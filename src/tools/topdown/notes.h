/* What is said below the tree: the bottleneck, and what the values are worth. */
#pragma once

#include "tools/topdown/view.h"

void view_start_findings(struct view *view);
FALLIBLE view_add_finding(struct view *view, const struct breakdown *breakdown, size_t kind);
const char *finding_in_brief(struct view *view, const struct finding *finding);

/* Why @share is as it is, or NULL if there is nothing to say. */
const char *share_remark(struct view *view, const struct share *share);
void view_gather_notes(struct view *view, const struct breakdown *breakdown, size_t at);
void view_finish(struct view *view);
