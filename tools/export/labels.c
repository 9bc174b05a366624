#include "tools/export/labels.h"

#include <string.h>

const char *gt_quality_word(enum gt_quality quality) {
    static const char *const words[GT_QUALITY_COUNT] = {
        [GT_MEASURED] = "measured", [GT_GROUPED] = "grouped",       [GT_ESTIMATED] = "estimated",
        [GT_UNTIMED] = "untimed",   [GT_UNFINISHED] = "unfinished", [GT_INFERRED] = "inferred",
        [GT_IN_GRAPH] = "in graph",
    };
    return words[quality];
}

const char *gt_bracketed_name(enum gt_op_kind kind, const struct gt_device *device) {
    if (device->vendor == GT_VENDOR_HIP) {
        return kind == GT_OP_GRAPH ? "[HIP graph launch]" : "[HIP prefetch]";
    }
    return kind == GT_OP_GRAPH ? "[CUDA graph launch]" : "[CUDA prefetch]";
}

bool gt_is_driver_function(const struct gt_function *function) {
    const char *name = function->name;
    return name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
}

struct gt_payload gt_payload_of(const struct gt_range *range) {
    uint32_t low = (uint32_t)range->payload;
    float single;
    switch (range->payload_kind) {
    case GT_PAYLOAD_UINT64:
    case GT_PAYLOAD_UINT32:
        return (struct gt_payload){GT_UNSIGNED_NUMBER, .bits = range->payload};
    case GT_PAYLOAD_INT64:
        return (struct gt_payload){GT_SIGNED_NUMBER, .bits = range->payload};
    case GT_PAYLOAD_INT32:
        return (struct gt_payload){GT_SIGNED_NUMBER, .integer = (int32_t)low};
    case GT_PAYLOAD_DOUBLE:
        return (struct gt_payload){GT_REAL_NUMBER, .bits = range->payload};
    case GT_PAYLOAD_FLOAT:
        memcpy(&single, &low, sizeof single);
        return (struct gt_payload){GT_REAL_NUMBER, .real = single};
    default:
        return (struct gt_payload){.kind = GT_NO_NUMBER};
    }
}
