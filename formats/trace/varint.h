/* Encodes and decodes varints (unsigned LEB128), and texts that are prefixed by their length. The
 * put functions assume that there is room, and return the end of what they wrote. The get functions
 * return false if the input is truncated or invalid. */
#ifndef GT_FORMATS_TRACE_VARINT_H
#define GT_FORMATS_TRACE_VARINT_H

#include <string.h>

#include "formats/trace/record.h"

enum {
    GT_VARINT_MAX_BYTES = 10
};

/* The part of the input that has not been read yet. */
struct gt_cursor {
    const uint8_t *at, *end;
};

static inline uint8_t *gt_varint_put(uint8_t *out, uint64_t value) {
    while (value >= 0x80) {
        *out++ = (uint8_t)(value | 0x80);
        value >>= 7;
    }
    *out++ = (uint8_t)value;
    return out;
}

static inline bool gt_varint_get(struct gt_cursor *in, uint64_t *value) {
    const uint8_t *at = in->at;
    /* Most varints have at most three bytes, so those lengths are decoded without a loop. */
    if (__builtin_expect(in->end - at >= 3, 1)) {
        if (at[0] < 0x80) {
            *value = at[0];
            in->at += 1;
            return true;
        }
        if (at[1] < 0x80) {
            *value = at[0] + ((uint64_t)at[1] << 7) - 0x80;
            in->at += 2;
            return true;
        }
        if (at[2] < 0x80) {
            *value = at[0] + ((uint64_t)at[1] << 7) + ((uint64_t)at[2] << 14) - 0x4080;
            in->at += 3;
            return true;
        }
    }
    uint64_t result = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        result |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = result;
            return true;
        }
    }
    return false;
}

/* Maps 0, -1, 1, -2... to 0, 1, 2, 3..., so that a small difference of either sign has a short
 * varint. */
static inline uint64_t gt_zigzag(uint64_t difference) {
    return (difference << 1) ^ (0 - (difference >> 63));
}

static inline uint64_t gt_unzigzag(uint64_t folded) {
    return (folded >> 1) ^ (0 - (folded & 1));
}

static inline uint8_t *gt_text_put(uint8_t *out, struct gt_text text) {
    out = gt_varint_put(out, text.size);
    if (text.size) {
        memcpy(out, text.data, text.size);
    }
    return out + text.size;
}

static inline bool gt_text_get(struct gt_cursor *in, struct gt_text *text) {
    uint64_t size;
    if (!gt_varint_get(in, &size) || size > GT_MAX_TEXT_BYTES ||
        size > (uint64_t)(in->end - in->at)) {
        return false;
    }
    *text = (struct gt_text){(const char *)in->at, size};
    in->at += size;
    return true;
}

#endif
