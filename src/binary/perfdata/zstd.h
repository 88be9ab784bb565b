/* One zstd stream, packed or unpacked piece by piece. The library is loaded on first use. */
#pragma once

#include <zstd.h>

#include "base/error.h"

struct zstd_stream;

/* It packs at @level, or unpacks if that is 0. *@stream needs freeing after a failure too. */
FALLIBLE zstd_start(int level, struct zstd_stream **stream);
void zstd_free(struct zstd_stream *stream); /* accepts NULL */

/* Call it with more room until it is @done: then all input so far can be unpacked again. */
FALLIBLE zstd_pack(struct zstd_stream *stream, ZSTD_inBuffer *in, ZSTD_outBuffer *out, bool *done);

/* False if the stream is corrupt. There may be more to come as long as it fills the output. */
bool zstd_unpack(struct zstd_stream *stream, ZSTD_inBuffer *in, ZSTD_outBuffer *out);
bool zstd_is_inside_block(const struct zstd_stream *stream); /* so its input must not end here */
