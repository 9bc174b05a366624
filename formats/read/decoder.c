#include "formats/read/decoder.h"

#include <stdlib.h>
#include <zstd.h>

#include "formats/trace/encoder.h"
#include "formats/trace/varint.h"

/* The total decompressed size of a trace's data frames is limited to this allowance, plus
 * GT_MAX_EXPANSION times their compressed size. With only a limit on each data frame, a small file
 * could still take hours to read, or fill memory with pending work. */
enum {
    EXPANSION_ALLOWANCE_BYTES = 2 << 20
};

enum {
    BATCH_NUMBERS = 512,
    /* gt_decoder_next always copies either SHORT_ROW or LONG_ROW numbers, because a copy of fixed
     * length compiles to a few moves. A WORK record fits in SHORT_ROW, and a LAUNCH record in
     * LONG_ROW. */
    SHORT_ROW = 6,
    LONG_ROW = 14,
};

/* The decoding state of one record type. A column that the data frame lacks has a NULL cursor, and
 * reads as zeros or empty texts. */
struct type_columns {
    const uint64_t *next, *end; /* the rows of the batch that have not been returned yet */
    /* The count of numbers in a row, or 0 if the type has texts or more than LONG_ROW numbers. */
    unsigned fast_row_length;
    bool started;
    uint32_t constant; /* a bit for each column that has the same value in every row */
    struct gt_cursor numbers[GT_MAX_NUMBERS];
    uint64_t previous[GT_MAX_NUMBERS];
    struct gt_cursor texts[GT_MAX_TEXTS];
};

struct gt_decoder {
    ZSTD_DCtx *zstd;
    uint8_t *content;
    size_t capacity;
    uint64_t compressed_bytes, decompressed_bytes; /* totals of all the frames loaded */
    bool broke;
    /* Indexed by record type; types[0].numbers[0] is the column that gives each record's type. */
    struct type_columns types[GT_REC_LIMIT];
    /* A batch of decoded rows for each type, filled one column at a time. Over half of a launch's
     * columns are constant, and those are filled in only once for each data frame. The LONG_ROW
     * spare numbers let a copy of fixed length read past the last row. */
    uint64_t batches[GT_REC_LIMIT][BATCH_NUMBERS + LONG_ROW];
};

struct gt_decoder *gt_decoder_new(void) {
    struct gt_decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder) {
        return NULL;
    }
    decoder->zstd = ZSTD_createDCtx();
    if (!decoder->zstd) {
        free(decoder);
        return NULL;
    }
    return decoder;
}

void gt_decoder_free(struct gt_decoder *decoder) {
    if (decoder) {
        ZSTD_freeDCtx(decoder->zstd);
        free(decoder->content);
        free(decoder);
    }
}

static struct gt_cursor *column_of(struct gt_decoder *decoder, uint64_t type, uint64_t field) {
    if (type >= GT_REC_LIMIT) {
        return NULL;
    }
    if (field < GT_MAX_NUMBERS) {
        return &decoder->types[type].numbers[field];
    }
    field -= GT_FIRST_TEXT_COLUMN;
    return field < GT_MAX_TEXTS ? &decoder->types[type].texts[field] : NULL;
}

static bool find_columns(struct gt_decoder *decoder, struct gt_cursor directory) {
    uint64_t count;
    uint64_t entry[3]; /* type, field, size */
    if (!gt_varint_get(&directory, &count) || count > GT_MAX_FRAME_BYTES) {
        return false;
    }
    struct gt_cursor data = directory;
    for (uint64_t i = 0; i < 3 * count; i++) {
        if (!gt_varint_get(&data, entry)) {
            return false;
        }
    }
    for (uint64_t i = 0; i < count; i++) {
        if (!gt_varint_get(&directory, &entry[0]) || !gt_varint_get(&directory, &entry[1]) ||
            !gt_varint_get(&directory, &entry[2]) || entry[2] > (uint64_t)(data.end - data.at)) {
            return false;
        }
        struct gt_cursor *column = column_of(decoder, entry[0], entry[1]);
        if (column) {
            *column = (struct gt_cursor){data.at, data.at + entry[2]};
        }
        data.at += entry[2];
    }
    return true;
}

bool gt_decoder_load(struct gt_decoder *decoder, const void *frame, size_t bytes) {
    memset(decoder->types, 0, sizeof decoder->types);
    decoder->broke = false;
    /* zstd reports an unknown size or an error as a huge value, which fails the size check. */
    unsigned long long size = ZSTD_getFrameContentSize(frame, bytes);
    decoder->compressed_bytes += bytes;
    if (size == 0 || size > GT_MAX_FRAME_BYTES ||
        decoder->decompressed_bytes + size >
            EXPANSION_ALLOWANCE_BYTES + GT_MAX_EXPANSION * decoder->compressed_bytes) {
        return false;
    }
    decoder->decompressed_bytes += size;
    if (size > decoder->capacity) {
        free(decoder->content);
        decoder->content = malloc(size);
        decoder->capacity = decoder->content ? size : 0;
    }
    if (!decoder->content ||
        ZSTD_decompressDCtx(decoder->zstd, decoder->content, size, frame, bytes) != size ||
        !find_columns(decoder, (struct gt_cursor){decoder->content, decoder->content + size})) {
        memset(decoder->types, 0, sizeof decoder->types);
        return false;
    }
    return true;
}

static bool is_constant(struct gt_cursor column, enum gt_coding coding) {
    if (!column.at) {
        return true;
    }
    return column.at < column.end && *column.at < (coding == GT_CODING_DELTA ? 1 : 0x80) &&
           memcmp(column.at, column.at + 1, (size_t)(column.end - column.at) - 1) == 0;
}

static void start_type(struct type_columns *columns, const struct gt_layout *layout,
                       uint64_t *batch) {
    columns->started = true;
    columns->fast_row_length = layout->texts || layout->numbers > LONG_ROW ? 0 : layout->numbers;
    for (unsigned i = 0; i < layout->numbers; i++) {
        if (is_constant(columns->numbers[i], layout->codings[i])) {
            uint64_t value = columns->numbers[i].at ? *columns->numbers[i].at : 0;
            columns->constant |= UINT32_C(1) << i;
            for (size_t at = i; at < BATCH_NUMBERS; at += layout->numbers) {
                batch[at] = value;
            }
        }
    }
}

/* Advances a constant column by `rows` values, or to its end if fewer are left. Returns the number
 * of values skipped. */
static size_t skip_constants(struct gt_cursor *column, size_t rows) {
    if (column->at) {
        size_t left = (size_t)(column->end - column->at);
        rows = left < rows ? left : rows;
        column->at += rows;
    }
    return rows;
}

/* Returns true only if the column has `rows` more numbers and each is a single byte. The test reads
 * eight bytes at a time, so a long number just after those rows can also make it return false. */
static bool all_single_bytes(struct gt_cursor in, size_t rows) {
    uint64_t bits = 0;
    if ((size_t)(in.end - in.at) < rows + sizeof bits) {
        return false;
    }
    for (size_t i = 0; i < rows; i += sizeof bits) {
        uint64_t bytes;
        memcpy(&bytes, in.at + i, sizeof bytes);
        bits |= bytes;
    }
    return !(bits & UINT64_C(0x8080808080808080));
}

/* Decodes up to `rows` numbers into out[0], out[stride] and so on, and returns how many it decoded.
 * Always inlined, so that `delta` is a constant and the loops do not test it. */
__attribute__((always_inline)) static inline size_t get_numbers(struct gt_cursor *column,
                                                                bool delta, uint64_t *previous,
                                                                uint64_t *out, size_t stride,
                                                                size_t rows) {
    struct gt_cursor in = *column;
    uint64_t sum = *previous;
    uint64_t value;
    size_t left = rows;
    if (all_single_bytes(in, rows)) {
        for (const uint8_t *end = in.at + rows; in.at < end; in.at++, out += stride) {
            *out = delta ? sum += gt_unzigzag(*in.at) : *in.at;
        }
        left = 0;
    }
    for (; left && gt_varint_get(&in, &value); left--, out += stride) {
        *out = delta ? sum += gt_unzigzag(value) : value;
    }
    column->at = left ? in.end : in.at;
    *previous = sum;
    return rows - left;
}

/* Decodes the next batch of rows of a record type, and returns false if there are none. If one
 * column runs out of values, the batch ends there and later batches are empty. */
__attribute__((noinline)) static bool fill_batch(struct gt_decoder *decoder, uint64_t type) {
    struct type_columns *columns = &decoder->types[type];
    const struct gt_layout *layout = &gt_layouts[type];
    uint64_t *batch = decoder->batches[type];
    size_t stride = layout->numbers;
    size_t rows = BATCH_NUMBERS / stride;
    if (!columns->started) {
        start_type(columns, layout, batch);
    }
    for (unsigned i = 0; i < stride; i++) {
        struct gt_cursor *column = &columns->numbers[i];
        if (columns->constant >> i & 1) {
            rows = skip_constants(column, rows);
        } else if (layout->codings[i] == GT_CODING_DELTA) {
            rows = get_numbers(column, true, &columns->previous[i], batch + i, stride, rows);
        } else {
            rows = get_numbers(column, false, &columns->previous[i], batch + i, stride, rows);
        }
    }
    columns->next = batch;
    columns->end = batch + rows * stride;
    return rows > 0;
}

static bool get_texts(struct type_columns *columns, struct gt_record *record) {
    for (unsigned i = 0; i < gt_layouts[record->type].texts; i++) {
        struct gt_text text = {"", 0};
        if (columns->texts[i].at && !gt_text_get(&columns->texts[i], &text)) {
            return false;
        }
        gt_record_set_text(record, i, text);
    }
    return true;
}

__attribute__((noinline)) static bool next_slowly(struct gt_decoder *decoder,
                                                  struct gt_record *record) {
    struct gt_cursor *types = &decoder->types[0].numbers[0];
    uint64_t type;
    while (gt_varint_get(types, &type)) {
        if (!gt_record_type_known(type)) {
            continue;
        }
        struct type_columns *columns = &decoder->types[type];
        if (columns->next != columns->end || fill_batch(decoder, type)) {
            record->type = (enum gt_record_type)type;
            memcpy(record->numbers, columns->next, gt_layouts[type].numbers * sizeof(uint64_t));
            columns->next += gt_layouts[type].numbers;
            if (get_texts(columns, record)) {
                return true;
            }
        }
        decoder->broke = true;
        break;
    }
    types->at = types->end;
    return false;
}

/* Handles the usual record itself: one that has no texts, and whose row is already decoded. Every
 * other case goes to next_slowly. An unknown type and the end of the data frame get there by being
 * treated as type 0, which never has a decoded row. */
bool gt_decoder_next(struct gt_decoder *decoder, struct gt_record *record) {
    _Static_assert(GT_REC_LIMIT <= 0x80, "a known type is one byte");
    struct gt_cursor *types = &decoder->types[0].numbers[0];
    unsigned type = types->at != types->end && *types->at < GT_REC_LIMIT ? *types->at : 0;
    struct type_columns *columns = &decoder->types[type];
    const uint64_t *row = columns->next;
    unsigned numbers = columns->fast_row_length;
    if (row == columns->end || !numbers) {
        return next_slowly(decoder, record);
    }
    types->at++;
    columns->next += numbers;
    record->type = (enum gt_record_type)type;
    memcpy(record->numbers, row, SHORT_ROW * sizeof *row);
    if (numbers > SHORT_ROW) {
        memcpy(record->numbers + SHORT_ROW, row + SHORT_ROW, (LONG_ROW - SHORT_ROW) * sizeof *row);
    }
    return true;
}

bool gt_decoder_has(const struct gt_decoder *decoder, enum gt_record_type type) {
    for (unsigned i = 0; i < gt_layouts[type].numbers; i++) {
        if (decoder->types[type].numbers[i].at != decoder->types[type].numbers[i].end) {
            return true;
        }
    }
    return false;
}

bool gt_decoder_broke(const struct gt_decoder *decoder) {
    return decoder->broke;
}
