#include "tools/export/batch_label.h"

static void add_elements(struct gt_batch_label *label, const struct gt_collective *collective) {
    enum gt_collective_kind kind = collective->kind;
    bool is_root = (uint32_t)collective->peer == collective->communicator->rank;
    bool gives_all = kind == GT_COLLECTIVE_ALL_TO_ALL || kind == GT_COLLECTIVE_REDUCE_SCATTER ||
                     (kind == GT_COLLECTIVE_SCATTER && is_root);
    bool gets_all = kind == GT_COLLECTIVE_ALL_TO_ALL || kind == GT_COLLECTIVE_ALL_GATHER ||
                    (kind == GT_COLLECTIVE_GATHER && is_root);
    uint64_t all = collective->count * collective->communicator->ranks;
    label->elements_in += kind == GT_COLLECTIVE_RECEIVE ? 0 : gives_all ? all : collective->count;
    label->elements_out += kind == GT_COLLECTIVE_SEND ? 0 : gets_all ? all : collective->count;
}

bool gt_batch_label_add(struct gt_batch_label *label, const struct gt_collective *collective) {
    if (!collective->batch_index) {
        *label =
            (struct gt_batch_label){.call_id = collective->queued_by,
                                    .start_ns = collective->is_replay ? collective->start_ns : 0,
                                    .end_ns = collective->is_replay ? collective->end_ns : 0,
                                    .communicator = collective->communicator,
                                    .kind = collective->kind,
                                    .sequence = collective->sequence,
                                    .data_type = collective->data_type,
                                    .peer = collective->peer,
                                    .collectives = collective->batch_size,
                                    .bytes = collective->batch_bytes};
    }
    label->has_many_kinds |= collective->kind != label->kind;
    label->has_many_types |= collective->data_type != label->data_type;
    add_elements(label, collective);
    return collective->batch_index + 1 == collective->batch_size &&
           collective->state == GT_COLLECTIVE_QUEUED &&
           (!collective->is_replay || gt_collective_has_span(collective));
}
