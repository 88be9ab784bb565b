/* What a recording says of its events and its machine. All of it lives in @arena. */
#pragma once

#include "binary/perfdata/preface.h"
#include "sample/record/taps.h"

FALLIBLE describe_recording(struct preface *preface, struct arena *arena, const struct taps *taps);

FALLIBLE describe_feature(struct preface *preface, struct arena *arena, unsigned number,
			  const void *bytes, size_t size);
