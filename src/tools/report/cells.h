/* The cells of shares. */
#pragma once

#include "base/reading.h"
#include "report/report.h"

/* For people: "12.34%", and the longer side of the interval as "±0.56". */
struct cell cell_share(struct report *report, const struct reading *share);
struct cell cell_share_margin(struct report *report, const struct reading *share);

/* For machines: the value, the low end and the high end, each null if there is none. */
void cells_of_share(struct cell cells[static 3], const struct reading *share);
