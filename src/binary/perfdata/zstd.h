/* One zstd stream, packed or unpacked piece by piece. The library is loaded on first use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct zstd_stream;

/* Each step moves the pointers past what it has read and written, and lowers the sizes. */
struct zstd_flow {
	const uint8_t *input;
	size_t input_size;
	uint8_t *output;
	size_t output_size;
};

FALLIBLE zstd_start_packing(int level, struct zstd_stream **stream);
FALLIBLE zstd_start_unpacking(struct zstd_stream **stream);
void zstd_free(struct zstd_stream *stream); /* accepts NULL */

/* Call it with more room until it is @done: then all input so far can be unpacked again. */
FALLIBLE zstd_pack(struct zstd_stream *stream, struct zstd_flow *flow, bool *done);

/* False if the stream is corrupt. There may be more to come as long as it fills the output. */
bool zstd_unpack(struct zstd_stream *stream, struct zstd_flow *flow);
bool zstd_is_inside_block(const struct zstd_stream *stream); /* so its input must not end here */
