#include "tools/inspect/expander.h"

#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "tools/base/alloc.h"

enum {
    PIECE_BYTES = 64 << 10,
    MIN_WINDOW_LOG = 23,
    MAX_WINDOW_LOG = 30,
};

struct gt_expander {
    struct gt_extent extent;
    enum gt_compression compression;
    z_stream zlib;
    ZSTD_DStream *zstd;
    const char *error;
    bool has_ended;
    uint64_t consumed, produced; /* bytes of input and of output so far */
    size_t input_at, input_size;
    uint8_t input[PIECE_BYTES], discarded[PIECE_BYTES];
};

/* Returns the base-2 logarithm of the largest zstd window to accept for a bundle of `bytes` bytes.
 * Without a limit, zstd would allocate whatever window the data asks for. The limit grows with the
 * bundle, because Clang may choose a window as large as the bundle. */
static int window_log(uint64_t bytes) {
    int log = MIN_WINDOW_LOG;
    while (log < MAX_WINDOW_LOG && UINT64_C(1) << log < bytes) {
        log++;
    }
    return log;
}

static bool uses_zlib(enum gt_compression compression) {
    return compression == GT_COMPRESSION_ZLIB || compression == GT_COMPRESSION_DEFLATE;
}

struct gt_expander *gt_expander_new(struct gt_extent extent, enum gt_compression compression,
                                    uint64_t window_bytes) {
    struct gt_expander *expander = gt_alloc(sizeof *expander);
    int window_bits = compression == GT_COMPRESSION_DEFLATE ? -MAX_WBITS : MAX_WBITS;
    expander->extent = extent;
    expander->compression = compression;
    if (compression == GT_COMPRESSION_ZSTD && (expander->zstd = ZSTD_createDStream())) {
        ZSTD_DCtx_setParameter(expander->zstd, ZSTD_d_windowLogMax, window_log(window_bytes));
    } else if (compression == GT_COMPRESSION_ZSTD ||
               (uses_zlib(compression) && inflateInit2(&expander->zlib, window_bits) != Z_OK)) {
        expander->error = "out of memory";
    }
    return expander;
}

void gt_expander_free(struct gt_expander *expander) {
    if (uses_zlib(expander->compression)) {
        inflateEnd(&expander->zlib);
    }
    ZSTD_freeDStream(expander->zstd);
    free(expander);
}

static size_t step_zstd(struct gt_expander *expander, uint8_t *bytes, size_t size) {
    ZSTD_inBuffer in = {expander->input, expander->input_size, expander->input_at};
    ZSTD_outBuffer out = {bytes, size, 0};
    size_t result = ZSTD_decompressStream(expander->zstd, &out, &in);
    expander->error = ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
    expander->has_ended = result == 0;
    expander->input_at = in.pos;
    return out.pos;
}

static size_t step_zlib(struct gt_expander *expander, uint8_t *bytes, size_t size) {
    z_stream *zlib = &expander->zlib;
    zlib->next_in = expander->input + expander->input_at;
    zlib->avail_in = (uInt)(expander->input_size - expander->input_at);
    zlib->next_out = bytes;
    zlib->avail_out = (uInt)size;
    int result = inflate(zlib, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
        expander->error = zlib->msg ? zlib->msg : zError(result);
    }
    expander->has_ended = result == Z_STREAM_END;
    expander->input_at = expander->input_size - zlib->avail_in;
    return size - zlib->avail_out;
}

/* Runs the decompressor once. Returns how many bytes it produced, which may be none. */
static size_t step(struct gt_expander *expander, uint8_t *bytes, uint64_t wanted) {
    if (expander->input_at == expander->input_size) {
        expander->input_at = 0;
        expander->input_size =
            gt_extent_read(expander->extent, expander->consumed, expander->input, PIECE_BYTES);
    }
    size_t before = expander->input_at;
    size_t size = wanted < PIECE_BYTES ? wanted : PIECE_BYTES;
    size = expander->compression == GT_COMPRESSION_ZSTD ? step_zstd(expander, bytes, size)
                                                        : step_zlib(expander, bytes, size);
    if (!size && expander->input_at == before && !expander->has_ended && !expander->error) {
        expander->error = "it is cut short";
    }
    expander->consumed += expander->input_at - before;
    expander->produced += size;
    return size;
}

/* Decompresses up to the offset `end` into `bytes`, or discards the output if `bytes` is NULL. */
static bool expand_to(struct gt_expander *expander, uint64_t end, uint8_t *bytes) {
    for (size_t done = 0; !expander->error && expander->produced < end;) {
        if (expander->has_ended) {
            expander->error = "it expands to less than its header says";
        } else {
            done += step(expander, bytes ? bytes + done : expander->discarded,
                         end - expander->produced);
        }
    }
    return !expander->error;
}

bool gt_expander_read(struct gt_expander *expander, uint64_t offset, void *bytes, size_t size) {
    if (expander->compression != GT_COMPRESSION_NONE) {
        return expand_to(expander, offset, NULL) && expand_to(expander, offset + size, bytes);
    }
    if (!expander->error && gt_extent_read(expander->extent, offset, bytes, size) < size) {
        expander->error = "it is cut short";
    }
    return !expander->error;
}

uint64_t gt_expander_finish(struct gt_expander *expander, uint64_t size) {
    expand_to(expander, size, NULL);
    while (!expander->error && !expander->has_ended && expander->produced == size) {
        step(expander, expander->discarded, 1);
    }
    if (!expander->error && expander->produced > size) {
        expander->error = "it expands to more than its header says";
    }
    return expander->error ? 0 : expander->consumed;
}

const char *gt_expander_error(const struct gt_expander *expander) {
    return expander->error;
}
