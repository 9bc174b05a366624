#include "formats/trace/encoder.h"

#include <stdlib.h>
#include <zstd.h>

#include "formats/trace/varint.h"
#include "formats/util/hash.h"

enum {
    COLUMNS_PER_TYPE = GT_MAX_NUMBERS + GT_MAX_TEXTS,
    COLUMNS = GT_REC_LIMIT * COLUMNS_PER_TYPE,
    COMPRESSION_LEVEL = 3,
    /* The zstd block is ended after each column of at least this size, so that the column does not
     * share an entropy table with the columns after it. */
    OWN_BLOCK_BYTES = 512,
    BLOCK_OVERHEAD_BYTES = 16,
};

struct column {
    uint8_t *data;
    size_t size, capacity;
    uint64_t previous;
};

struct gt_encoder {
    ZSTD_CCtx *zstd;
    struct column columns[COLUMNS]; /* column 0 lists the type of each record */
    struct column directory, chunk;
    size_t bytes;
    bool failed;
};

struct gt_encoder *gt_encoder_new(void) {
    struct gt_encoder *encoder = calloc(1, sizeof *encoder);
    if (!encoder) {
        return NULL;
    }
    encoder->zstd = ZSTD_createCCtx();
    if (!encoder->zstd) {
        free(encoder);
        return NULL;
    }
    ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_checksumFlag, 1);
    return encoder;
}

void gt_encoder_free(struct gt_encoder *encoder) {
    for (size_t i = 0; i < COLUMNS; i++) {
        free(encoder->columns[i].data);
    }
    free(encoder->directory.data);
    free(encoder->chunk.data);
    ZSTD_freeCCtx(encoder->zstd);
    free(encoder);
}

__attribute__((noinline)) static bool grow(struct gt_encoder *encoder, struct column *column,
                                           size_t bytes) {
    size_t capacity = column->size + bytes + column->capacity / 2;
    uint8_t *data = realloc(column->data, capacity);
    if (!data) {
        encoder->failed = true;
        return false;
    }
    column->data = data;
    column->capacity = capacity;
    return true;
}

static inline bool reserve(struct gt_encoder *encoder, struct column *column, size_t bytes) {
    return column->size + bytes <= column->capacity || grow(encoder, column, bytes);
}

static void advance(struct gt_encoder *encoder, struct column *column, const uint8_t *end) {
    size_t size = (size_t)(end - column->data);
    encoder->bytes += size - column->size;
    column->size = size;
}

static inline void put_number(struct gt_encoder *encoder, struct column *column, uint64_t value) {
    size_t size = column->size;
    if (value < 0x80 && size < column->capacity) {
        column->size = size + 1;
        encoder->bytes++;
        column->data[size] = (uint8_t)value;
    } else if (reserve(encoder, column, GT_VARINT_MAX_BYTES)) {
        advance(encoder, column, gt_varint_put(column->data + size, value));
    }
}

void gt_encoder_add(struct gt_encoder *encoder, const struct gt_record *record) {
    const struct gt_layout *layout = &gt_layouts[record->type];
    struct column *columns = &encoder->columns[(size_t)record->type * COLUMNS_PER_TYPE];
    put_number(encoder, &encoder->columns[0], record->type);
    for (unsigned i = 0, count = layout->numbers; i < count; i++) {
        uint64_t value = record->numbers[i];
        if (layout->codings[i] == GT_CODING_DELTA) {
            value = gt_zigzag(value - columns[i].previous);
            columns[i].previous = record->numbers[i];
        }
        put_number(encoder, &columns[i], value);
    }
    for (unsigned i = 0; i < layout->texts; i++) {
        struct column *column = &columns[GT_MAX_NUMBERS + i];
        struct gt_text text = gt_record_text(record, i);
        if (reserve(encoder, column, GT_VARINT_MAX_BYTES + text.size)) {
            advance(encoder, column, gt_text_put(column->data + column->size, text));
        }
    }
}

size_t gt_encoder_bytes(const struct gt_encoder *encoder) {
    return encoder->bytes;
}

static void build_directory(struct gt_encoder *encoder) {
    size_t used = 0;
    for (size_t i = 0; i < COLUMNS; i++) {
        used += encoder->columns[i].size > 0;
    }
    put_number(encoder, &encoder->directory, used);
    for (size_t i = 0; i < COLUMNS; i++) {
        size_t field = i % COLUMNS_PER_TYPE;
        if (encoder->columns[i].size) {
            put_number(encoder, &encoder->directory, i / COLUMNS_PER_TYPE);
            put_number(encoder, &encoder->directory,
                       field < GT_MAX_NUMBERS ? field
                                              : field - GT_MAX_NUMBERS + GT_FIRST_TEXT_COLUMN);
            put_number(encoder, &encoder->directory, encoder->columns[i].size);
        }
    }
}

/* Passes one column to zstd. `out` has room for the worst case, so one call consumes the whole
 * column. */
static void compress_column(struct gt_encoder *encoder, ZSTD_outBuffer *out,
                            const struct column *column, ZSTD_EndDirective directive) {
    ZSTD_inBuffer in = {column->data, column->size, 0};
    size_t left = ZSTD_compressStream2(encoder->zstd, out, &in, directive);
    encoder->failed |=
        ZSTD_isError(left) || in.pos < in.size || (directive != ZSTD_e_continue && left);
}

static size_t compress_columns(struct gt_encoder *encoder) {
    static const struct column nothing;
    size_t bound = ZSTD_compressBound(encoder->bytes) + (size_t)COLUMNS * BLOCK_OVERHEAD_BYTES;
    if (!reserve(encoder, &encoder->chunk, sizeof(struct gt_chunk_header) + bound)) {
        return 0;
    }
    ZSTD_outBuffer out = {encoder->chunk.data + sizeof(struct gt_chunk_header), bound, 0};
    ZSTD_CCtx_reset(encoder->zstd, ZSTD_reset_session_only);
    ZSTD_CCtx_setPledgedSrcSize(encoder->zstd, encoder->bytes);
    compress_column(encoder, &out, &encoder->directory, ZSTD_e_continue);
    for (size_t i = 0; i < COLUMNS; i++) {
        const struct column *column = &encoder->columns[i];
        if (column->size) {
            compress_column(encoder, &out, column,
                            column->size >= OWN_BLOCK_BYTES ? ZSTD_e_flush : ZSTD_e_continue);
        }
    }
    compress_column(encoder, &out, &nothing, ZSTD_e_end);
    return out.pos;
}

/* Lowers the data frame's compression ratio by adding a column of incompressible bytes that no
 * record uses. Without it, long repeated texts can exceed GT_MAX_EXPANSION, and a reader would
 * reject the frame. Also discards the directory, which the caller must build again. */
static void add_noise_column(struct gt_encoder *encoder) {
    struct column *column = &encoder->columns[1];
    size_t bytes = 2 * (encoder->bytes / GT_MAX_EXPANSION);
    if (reserve(encoder, column, bytes)) {
        for (size_t i = 0; i < bytes; i++) {
            column->data[i] = (uint8_t)gt_hash_mix(gt_hash_mix(0, i), 0);
        }
        advance(encoder, column, column->data + bytes);
    }
    encoder->bytes -= encoder->directory.size;
    encoder->directory.size = 0;
}

bool gt_encoder_finish(struct gt_encoder *encoder, uint64_t number, uint64_t segment,
                       struct gt_text *chunk) {
    build_directory(encoder);
    size_t bytes = compress_columns(encoder);
    if (bytes * GT_MAX_EXPANSION < encoder->bytes && !encoder->failed) {
        add_noise_column(encoder);
        build_directory(encoder);
        bytes = compress_columns(encoder);
    }
    bool done = !encoder->failed;
    if (done) {
        struct gt_chunk_header header = {.tag = GT_TAG_FRAME, .status = {0}};
        header.frame.number = number;
        header.frame.segment = segment;
        header.frame.bytes = bytes;
        gt_chunk_header_seal(&header, 0);
        memcpy(encoder->chunk.data, &header, sizeof header);
        *chunk = (struct gt_text){(const char *)encoder->chunk.data, sizeof header + bytes};
    }
    for (size_t i = 0; i < COLUMNS; i++) {
        encoder->columns[i].size = 0;
        encoder->columns[i].previous = 0;
    }
    encoder->directory.size = 0;
    encoder->bytes = 0;
    encoder->failed = false;
    return done;
}
