/* A launch's three records in a buffer. The program waits while they are written, and they are most
 * of what is, so they have a layout that takes no encoding. */
#ifndef GT_FORMATS_TRACE_PACKED_H
#define GT_FORMATS_TRACE_PACKED_H

#include "formats/trace/record.h"

enum {
    /* No row begins with these. A reader steps from one to the next, and then past the fields. */
    GT_PACKED_CALL = 253,
    GT_PACKED_WORK,
    GT_PACKED_LAUNCH,
};

struct __attribute__((packed, may_alias)) gt_packed {
    uint8_t tags[3];
    uint8_t timing;
    uint64_t call, start_ns;
    uint32_t duration_ns, thread, function, stream, kernel, grid_x, dynamic_shared_bytes;
    uint16_t grid_y, grid_z, block_x, block_y;
    uint8_t block_z, work_flags, launch_flags, cluster_x, cluster_y, cluster_z;
};

_Static_assert(sizeof(struct gt_packed) == 62, "the layout is part of the format");
_Static_assert(sizeof(struct gt_rec_call) + sizeof(struct gt_rec_work) +
                       sizeof(struct gt_rec_launch) ==
                   26 * sizeof(uint64_t),
               "gt_packed_fits must check every field");

/* For a call's own work and launch. */
static inline bool gt_packed_fits(const struct gt_rec_call *call, const struct gt_rec_work *work,
                                  const struct gt_rec_launch *launch) {
    uint64_t words = call->duration_ns | call->thread | call->function | work->stream |
                     launch->kernel | launch->grid_x | launch->dynamic_shared_bytes;
    uint64_t halves = launch->grid_y | launch->grid_z | launch->block_x | launch->block_y;
    uint64_t bytes = work->timing | work->flags | launch->block_z | launch->flags |
                     launch->cluster_x | launch->cluster_y | launch->cluster_z;
    return !(words >> 32 | halves >> 16 | bytes >> 8 | call->result | call->stack | work->stall_ns |
             (work->operations ^ 1));
}

static inline void gt_packed_put(struct gt_packed *out, const struct gt_rec_call *call,
                                 const struct gt_rec_work *work,
                                 const struct gt_rec_launch *launch) {
    out->tags[0] = GT_PACKED_CALL;
    out->tags[1] = GT_PACKED_WORK;
    out->tags[2] = GT_PACKED_LAUNCH;
    out->timing = (uint8_t)work->timing;
    out->call = call->id;
    out->start_ns = call->start_ns;
    out->duration_ns = (uint32_t)call->duration_ns;
    out->thread = (uint32_t)call->thread;
    out->function = (uint32_t)call->function;
    out->stream = (uint32_t)work->stream;
    out->kernel = (uint32_t)launch->kernel;
    out->grid_x = (uint32_t)launch->grid_x;
    out->dynamic_shared_bytes = (uint32_t)launch->dynamic_shared_bytes;
    out->grid_y = (uint16_t)launch->grid_y;
    out->grid_z = (uint16_t)launch->grid_z;
    out->block_x = (uint16_t)launch->block_x;
    out->block_y = (uint16_t)launch->block_y;
    out->block_z = (uint8_t)launch->block_z;
    out->work_flags = (uint8_t)work->flags;
    out->launch_flags = (uint8_t)launch->flags;
    out->cluster_x = (uint8_t)launch->cluster_x;
    out->cluster_y = (uint8_t)launch->cluster_y;
    out->cluster_z = (uint8_t)launch->cluster_z;
}

static inline void gt_packed_get(const struct gt_packed *in, unsigned tag,
                                 struct gt_record *record) {
    if (tag == GT_PACKED_CALL) {
        record->type = GT_REC_CALL;
        record->call = (struct gt_rec_call){
            in->call, in->thread, in->function, in->start_ns, in->duration_ns, 0, 0};
    } else if (tag == GT_PACKED_WORK) {
        record->type = GT_REC_WORK;
        record->work = (struct gt_rec_work){in->call, in->stream, 1, in->timing, in->work_flags, 0};
    } else {
        record->type = GT_REC_LAUNCH;
        record->launch =
            (struct gt_rec_launch){in->call,         in->kernel,    in->grid_x,
                                   in->grid_y,       in->grid_z,    in->block_x,
                                   in->block_y,      in->block_z,   in->dynamic_shared_bytes,
                                   in->launch_flags, in->cluster_x, in->cluster_y,
                                   in->cluster_z};
    }
}

#endif
