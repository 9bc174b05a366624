#include "tools/export/viewers/collective_args.h"

#include "tools/base/numbers.h"
#include "tools/collectives/words.h"

enum {
    RUN_BYTES = 4 << 20,
};

void gt_collective_args_add(struct gt_collective_args *args,
                            const struct gt_collective *collective) {
    if (gt_batch_label_add(&args->label, collective)) {
        if (!args->sorter) {
            args->sorter =
                gt_sorter_new(args->spill, sizeof args->label, RUN_BYTES / sizeof args->label);
        }
        *(struct gt_batch_label *)gt_sorter_add(args->sorter) = args->label;
    }
}

static int by_work(const void *left, const void *right) {
    const struct gt_batch_label *a = left;
    const struct gt_batch_label *b = right;
    int order = gt_compare(a->call_id, b->call_id);
    order = order ? order : gt_compare(a->start_ns, b->start_ns);
    order = order ? order : gt_compare(a->end_ns, b->end_ns);
    return order ? order : gt_compare(a->communicator->index, b->communicator->index);
}

void gt_collective_args_finish(struct gt_collective_args *args) {
    if (args->sorter && gt_sorter_sort(args->sorter, by_work, NULL, NULL)) {
        args->offset = args->spill->size;
        for (const struct gt_batch_label *label; (label = gt_sorter_next(args->sorter));) {
            gt_spill_append(args->spill, label, sizeof *label);
            args->count++;
        }
    }
}

void gt_collective_args_free(struct gt_collective_args *args) {
    if (args->sorter) {
        gt_sorter_free(args->sorter);
    }
}

/* Leaves the label in `args->label`. */
static bool find(struct gt_collective_args *args, const struct gt_member *member, uint64_t call_id,
                 const struct gt_slice *slice) {
    struct gt_batch_label *label = &args->label;
    for (uint64_t low = 0, high = args->count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (!gt_spill_read(args->spill, args->offset + middle * sizeof *label, label,
                           sizeof *label)) {
            return false;
        }
        int order = gt_compare(label->call_id, call_id);
        if (!order && label->end_ns) {
            order = gt_compare(gt_member_time(member, label->start_ns), slice->start_ns);
            order =
                order ? order : gt_compare(gt_member_time(member, label->end_ns), slice->end_ns);
        }
        if (!order) {
            return true;
        }
        *(order < 0 ? &low : &high) = middle + (order < 0);
    }
    return false;
}

static const char *name_of(const struct gt_batch_label *label) {
    static const char *const names[GT_COLLECTIVE_KIND_COUNT] = {
        "other",      "allreduce",   "all_gather", "reduce_scatter", "broadcast", "reduce",
        "all_to_all", "all_to_allv", "gather",     "scatter",        "send",      "recv"};
    return label->has_many_kinds ? "coalesced" : names[label->kind];
}

static const char *type_of(uint32_t data_type) {
    static const char *const names[] = {"Char",   "Byte",     "Int",           "UInt32",
                                        "Long",   "UInt64",   "Half",          "Float",
                                        "Double", "BFloat16", "Float8_e4m3fn", "Float8_e5m2"};
    return data_type < sizeof names / sizeof *names ? names[data_type] : "Undefined";
}

void gt_collective_args_describe(struct gt_collective_args *args, const struct gt_member *member,
                                 uint64_t call_id, struct gt_slice *slice) {
    const struct gt_batch_label *label = &args->label;
    if (!find(args, member, call_id, slice)) {
        return;
    }
    args->communicator = gt_comm_name(label->communicator->identity);
    gt_slice_add_text(slice, GT_ARG_COLLECTIVE, name_of(label));
    gt_slice_add_number(slice, GT_ARG_COLLECTIVE_BYTES, label->bytes);
    if (!label->has_many_types) {
        gt_slice_add_text(slice, GT_ARG_DATA_TYPE, type_of(label->data_type));
        gt_slice_add_number(slice, GT_ARG_ELEMENTS_IN, label->elements_in);
        gt_slice_add_number(slice, GT_ARG_ELEMENTS_OUT, label->elements_out);
    }
    gt_slice_add_text(slice, GT_ARG_COMMUNICATOR, args->communicator.text);
    gt_slice_add_number(slice, GT_ARG_GROUP_SIZE, label->communicator->ranks);
    gt_slice_add_number(slice, GT_ARG_RANK, label->communicator->rank);
    gt_slice_add_number(slice, GT_ARG_SEQUENCE, label->sequence);
    if (label->collectives > 1) {
        gt_slice_add_number(slice, GT_ARG_COLLECTIVES, label->collectives);
    } else if (gt_collective_is_point_to_point(label->kind) && label->peer >= 0) {
        gt_slice_add_number(slice,
                            label->kind == GT_COLLECTIVE_SEND ? GT_ARG_TO_RANK : GT_ARG_FROM_RANK,
                            (uint64_t)label->peer);
    }
}
