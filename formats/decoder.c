#include "formats/decoder.h"

#include <stdlib.h>
#include <zstd.h>

#include "formats/encoder.h"
#include "formats/varint.h"

/* A limit on each frame alone would still let a small file of many frames take hours to read, or
 * fill memory with pending work. Real traces expand about ten times. */
enum {
    FREE_CONTENT_BYTES = 2 << 20,
    MAX_EXPANSION = 1000,
};

/* A column that the frame lacks has a NULL cursor, and reads as zeros or empty texts. */
struct type_columns {
    struct gt_cursor numbers[GT_MAX_NUMBERS];
    uint64_t previous[GT_MAX_NUMBERS];
    struct gt_cursor texts[GT_MAX_TEXTS];
};

struct gt_decoder {
    ZSTD_DCtx *zstd;
    uint8_t *content;
    size_t capacity;
    uint64_t taken_bytes, given_bytes; /* of all frames so far, before and after decompression */
    bool broke;
    struct type_columns types[GT_REC_LIMIT]; /* the first column of type 0 lists the types */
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
    /* "Unknown" and "error" are huge values too. */
    unsigned long long size = ZSTD_getFrameContentSize(frame, bytes);
    decoder->taken_bytes += bytes;
    if (size == 0 || size > GT_MAX_FRAME_BYTES ||
        decoder->given_bytes + size > FREE_CONTENT_BYTES + MAX_EXPANSION * decoder->taken_bytes) {
        return false;
    }
    decoder->given_bytes += size;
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

static bool get_fields(struct type_columns *columns, struct gt_record *record) {
    const struct gt_layout *layout = &gt_layouts[record->type];
    for (unsigned i = 0; i < layout->numbers; i++) {
        uint64_t value = 0;
        if (columns->numbers[i].at && !gt_varint_get(&columns->numbers[i], &value)) {
            return false;
        }
        if (layout->codings[i] == GT_CODING_DELTA) {
            value = columns->previous[i] += gt_unzigzag(value);
        }
        record->numbers[i] = value;
    }
    for (unsigned i = 0; i < layout->texts; i++) {
        struct gt_text text = {"", 0};
        if (columns->texts[i].at && !gt_text_get(&columns->texts[i], &text)) {
            return false;
        }
        gt_record_set_text(record, i, text);
    }
    return true;
}

bool gt_decoder_next(struct gt_decoder *decoder, struct gt_record *record) {
    uint64_t type;
    while (!decoder->broke && gt_varint_get(&decoder->types[0].numbers[0], &type)) {
        if (gt_record_type_known(type)) {
            record->type = (enum gt_record_type)type;
            decoder->broke = !get_fields(&decoder->types[type], record);
            return !decoder->broke;
        }
    }
    return false;
}

bool gt_decoder_broke(const struct gt_decoder *decoder) {
    return decoder->broke;
}
