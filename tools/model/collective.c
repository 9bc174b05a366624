#include "tools/model/collective.h"

static const struct {
    const char *name;
    unsigned bytes;
} TYPES[] = {
    {"int8", 1},    {"uint8", 1},    {"int32", 4},       {"uint32", 4},
    {"int64", 8},   {"uint64", 8},   {"float16", 2},     {"float32", 4},
    {"float64", 8}, {"bfloat16", 2}, {"float8_e4m3", 1}, {"float8_e5m2", 1},
};

const char *gt_collective_kind_name(enum gt_collective_kind kind) {
    static const char *const names[GT_COLLECTIVE_KIND_COUNT] = {
        "other",    "AllReduce", "AllGather", "ReduceScatter", "Broadcast", "Reduce",
        "AllToAll", "AllToAllv", "Gather",    "Scatter",       "Send",      "Recv",
    };
    return names[kind];
}

const char *gt_collective_type_name(uint32_t data_type) {
    return data_type < sizeof TYPES / sizeof *TYPES ? TYPES[data_type].name : "other";
}

unsigned gt_collective_type_bytes(uint32_t data_type) {
    return data_type < sizeof TYPES / sizeof *TYPES ? TYPES[data_type].bytes : 0;
}

const char *gt_collective_reduction_name(uint32_t reduction) {
    static const char *const names[] = {"sum", "prod", "max", "min", "avg"};
    return reduction < sizeof names / sizeof *names ? names[reduction] : "custom";
}
