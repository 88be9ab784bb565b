#include "binary/perfdata/zstd.h"

#include "base/library.h"

/* clang-format off */
#define ZSTD_FUNCTIONS(X) \
	X(ZSTD_createCCtx) X(ZSTD_freeCCtx) X(ZSTD_CCtx_setParameter) X(ZSTD_compressStream2) \
	X(ZSTD_createDCtx) X(ZSTD_freeDCtx) X(ZSTD_decompressStream) \
	X(ZSTD_isError) X(ZSTD_getErrorName)
/* clang-format on */

LIBRARY_DEFINE(zstd, ZSTD_FUNCTIONS, "libzstd.so.1", "libzstd1",
	       "compressed recordings and debug sections")

struct zstd_stream {
	struct zstd call;
	ZSTD_CCtx *packer;
	ZSTD_DCtx *unpacker;
	size_t wanted; /* bytes of input, for the unpacker's next step */
};

void zstd_free(struct zstd_stream *stream)
{
	if (!stream)
		return;
	if (stream->packer)
		stream->call.ZSTD_freeCCtx(stream->packer);
	if (stream->unpacker)
		stream->call.ZSTD_freeDCtx(stream->unpacker);
	library_close(stream->call.handle);
	free(stream);
}

static struct tally_error *check(const struct zstd *call, size_t result)
{
	if (!call->ZSTD_isError(result))
		return NULL;
	return error_advise(error_new(TALLY_ERROR_SYSTEM, "cannot compress the recording: %s",
				      call->ZSTD_getErrorName(result)),
			    "record without compression");
}

struct tally_error *zstd_start(int level, struct zstd_stream **stream)
{
	struct zstd_stream *made = *stream = calloc(1, sizeof(*made));
	TRY_ALLOC(made);
	TRY(zstd_bind(&made->call));
	if (!level) {
		TRY_ALLOC(made->unpacker = made->call.ZSTD_createDCtx());
		return NULL;
	}
	TRY_ALLOC(made->packer = made->call.ZSTD_createCCtx());
	return check(&made->call, made->call.ZSTD_CCtx_setParameter(
					  made->packer, ZSTD_c_compressionLevel, level));
}

struct tally_error *zstd_pack(struct zstd_stream *stream, ZSTD_inBuffer *in, ZSTD_outBuffer *out,
			      bool *done)
{
	size_t unwritten = stream->call.ZSTD_compressStream2(stream->packer, out, in, ZSTD_e_flush);
	*done = !unwritten && in->pos == in->size;
	return check(&stream->call, unwritten);
}

bool zstd_unpack(struct zstd_stream *stream, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
	stream->wanted = stream->call.ZSTD_decompressStream(stream->unpacker, out, in);
	return !stream->call.ZSTD_isError(stream->wanted);
}

bool zstd_is_inside_block(const struct zstd_stream *stream)
{
	const size_t block_header_size = 3;
	return stream->wanted > block_header_size;
}
