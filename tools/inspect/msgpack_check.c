#include "tools/inspect/msgpack_check.h"

enum {
    /* The first byte of an array with a 16-bit count; 0xdd is for a 32-bit count. */
    ARRAY_16 = 0xdc,
    MAP_16 = 0xde,
};

/* Describes what follows the first byte of a value: a big-endian count of `count_bytes` bytes, then
 * `fixed_bytes` bytes, then the bytes or nested values that were counted. */
struct shape {
    uint8_t count_bytes, fixed_bytes;
    uint8_t values_per_count; /* 1 for an array, 2 for a map, 0 if the count is of bytes */
    uint8_t count;            /* the count, for types that hold it in the first byte */
};

/* The `count_bytes` and `fixed_bytes` of each shape, indexed by the value's first byte minus
 * 0xc0. */
static const uint8_t count_bytes[32] = {0, 0, 0, 0, 1, 2, 4, 1, 2, 4, 0, 0, 0, 0, 0, 0,
                                        0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 4, 2, 4, 2, 4};
static const uint8_t fixed_bytes[32] = {0, 0, 0, 0, 0, 0, 0, 1, 1,  1, 4, 8, 1, 2, 4, 8,
                                        1, 2, 4, 8, 2, 3, 5, 9, 17, 0, 0, 0, 0, 0, 0, 0};

static struct shape shape_of(uint8_t first) {
    switch (first >> 4) {
    case 0x8:
        return (struct shape){.values_per_count = 2, .count = first & 0xf};
    case 0x9:
        return (struct shape){.values_per_count = 1, .count = first & 0xf};
    case 0xa:
    case 0xb:
        return (struct shape){.count = first & 0x1f};
    case 0xc:
    case 0xd:
        return (struct shape){
            .count_bytes = count_bytes[first - 0xc0],
            .fixed_bytes = fixed_bytes[first - 0xc0],
            .values_per_count = first >= MAP_16 ? 2 : first >= ARRAY_16,
        };
    default:
        return (struct shape){0};
    }
}

bool gt_msgpack_is_complete(struct gt_bytes bytes) {
    uint64_t at = 0, values_left = 1;
    /* Each value takes at least one byte, so stop as soon as `values_left` exceeds the bytes that
     * are left. */
    for (; values_left && gt_lies_within(at, values_left, bytes.size); values_left--) {
        struct shape shape = shape_of(bytes.data[at++]);
        uint64_t count = shape.count;
        if (!gt_lies_within(at, shape.count_bytes, bytes.size)) {
            return false;
        }
        for (size_t i = 0; i < shape.count_bytes; i++) {
            count = count << 8 | bytes.data[at++];
        }
        at += shape.fixed_bytes + (shape.values_per_count ? 0 : count);
        values_left += shape.values_per_count * count;
    }
    return !values_left && at <= bytes.size;
}
