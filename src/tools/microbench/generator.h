/* Lays out a micro-benchmark's loops and blocks, and counts what they execute. */
#pragma once

#include "tools/microbench/microbench.h"

/* @recipe's texts must outlive @microbench. */
FALLIBLE microbench_make(struct microbench *microbench, const struct recipe *recipe);
