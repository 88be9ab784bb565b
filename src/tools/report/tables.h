/* The tables of hot spots. Each is added for the event that the view is showing. */
#pragma once

#include "tools/report/view.h"

struct table *tables_start_hotspots(struct hotspots_view *view, unsigned keys);
FALLIBLE tables_add_hotspots(struct hotspots_view *view, unsigned keys);
FALLIBLE tables_add_trees(struct hotspots_view *view);
FALLIBLE tables_check_name(struct hotspots_view *view, const char *typed); /* NULL passes */
FALLIBLE tables_add_accesses(struct hotspots_view *view);
FALLIBLE tables_add_threads(struct hotspots_view *view); /* of all events, if there are waits */
