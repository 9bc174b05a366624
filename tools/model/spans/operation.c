#include "tools/model/spans/operation.h"

enum side {
    HOST,
    DEVICE,
    ARRAY
};

static enum gt_memory_kind memory_kind(uint64_t field) {
    return field <= GT_MEMORY_MANAGED ? (enum gt_memory_kind)field : GT_MEMORY_UNKNOWN;
}

static enum side side_of(enum gt_memory_kind kind) {
    if (gt_is_host_memory(kind)) {
        return HOST;
    }
    return kind == GT_MEMORY_ARRAY ? ARRAY : DEVICE;
}

static enum gt_direction direction_of(const struct gt_rec_copy *copy, const struct gt_op *op) {
    static const enum gt_direction directions[3][3] = {
        {GT_COPY_HOST_TO_HOST, GT_COPY_HOST_TO_DEVICE, GT_COPY_HOST_TO_ARRAY},
        {GT_COPY_DEVICE_TO_HOST, GT_COPY_DEVICE_TO_DEVICE, GT_COPY_DEVICE_TO_ARRAY},
        {GT_COPY_ARRAY_TO_HOST, GT_COPY_ARRAY_TO_DEVICE, GT_COPY_ARRAY_TO_ARRAY},
    };
    if (op->from_kind == GT_MEMORY_UNKNOWN || op->to_kind == GT_MEMORY_UNKNOWN) {
        return GT_COPY_UNKNOWN;
    }
    if (copy->from_device_plus_1 && copy->to_device_plus_1 &&
        copy->from_device_plus_1 != copy->to_device_plus_1) {
        return GT_COPY_PEER_TO_PEER;
    }
    return directions[side_of(op->from_kind)][side_of(op->to_kind)];
}

void gt_operation_of(const struct gt_record *record, struct gt_op *op) {
    const struct gt_rec_launch *launch = &record->launch;
    switch (record->type) {
    case GT_REC_LAUNCH:
        op->kind = GT_OP_KERNEL;
        op->grid[0] = (uint32_t)launch->grid_x;
        op->grid[1] = (uint32_t)launch->grid_y;
        op->grid[2] = (uint32_t)launch->grid_z;
        op->block[0] = (uint32_t)launch->block_x;
        op->block[1] = (uint32_t)launch->block_y;
        op->block[2] = (uint32_t)launch->block_z;
        op->dynamic_shared_bytes = launch->dynamic_shared_bytes;
        op->is_cooperative = launch->flags & GT_LAUNCH_COOPERATIVE;
        op->cluster_blocks = (uint8_t)(launch->cluster_x * launch->cluster_y * launch->cluster_z);
        break;
    case GT_REC_COPY:
        op->kind = GT_OP_COPY;
        op->bytes = record->copy.bytes;
        op->from_kind = memory_kind(record->copy.from_kind);
        op->to_kind = memory_kind(record->copy.to_kind);
        op->direction = direction_of(&record->copy, op);
        op->from_address = record->copy.from;
        op->to_address = record->copy.to;
        break;
    case GT_REC_FILL:
        op->kind = GT_OP_FILL;
        op->bytes = record->fill.bytes;
        op->to_kind = memory_kind(record->fill.kind);
        op->fill_value = record->fill.value;
        break;
    case GT_REC_PREFETCH:
        op->kind = GT_OP_PREFETCH;
        op->bytes = record->prefetch.bytes;
        break;
    default:
        op->kind = GT_OP_GRAPH;
        op->graph_handle = record->graph.handle;
    }
}

bool gt_operation_of_node(const struct gt_rec_node *node, struct gt_op *op) {
    struct gt_record record;
    switch (node->kind) {
    case GT_NODE_KERNEL:
        record = (struct gt_record){GT_REC_LAUNCH,
                                    .launch = {.grid_x = node->grid_x,
                                               .grid_y = node->grid_y,
                                               .grid_z = node->grid_z,
                                               .block_x = node->block_x,
                                               .block_y = node->block_y,
                                               .block_z = node->block_z,
                                               .dynamic_shared_bytes = node->dynamic_shared_bytes}};
        break;
    case GT_NODE_COPY:
        record =
            (struct gt_record){GT_REC_COPY, .copy = {.bytes = node->bytes,
                                                     .from_kind = node->from_kind,
                                                     .to_kind = node->to_kind,
                                                     .from_device_plus_1 = node->from_device_plus_1,
                                                     .to_device_plus_1 = node->to_device_plus_1}};
        break;
    case GT_NODE_FILL:
        record =
            (struct gt_record){GT_REC_FILL, .fill = {.bytes = node->bytes, .kind = node->to_kind}};
        break;
    default:
        return false;
    }
    gt_operation_of(&record, op);
    return true;
}
