#include "tools/export/viewers/describe.h"

#include <inttypes.h>
#include <string.h>

#include "tools/base/text.h"
#include "tools/export/labels.h"
#include "tools/export/viewers/occupancy.h"
#include "tools/query/namer.h"

enum {
    /* The most memory that ranges' names may take in the dictionary; further names get no number.
     * PyTorch puts sequence numbers in its ranges' names, so there may be millions of them. */
    MOST_RANGE_NAME_BYTES = 16 << 20,
    NAME_OVERHEAD_BYTES = 96,
};

static void add(struct gt_slice *slice, struct gt_arg arg) {
    slice->args[slice->arg_count++] = arg;
}

static void add_ratio(struct gt_slice *slice, enum gt_arg_name name, double ratio) {
    add(slice, (struct gt_arg){name, GT_VALUE_RATIO, .real = ratio});
}

/* Adds text from the trace, converted to safe text. There is one buffer for that, so a slice may
 * have only one such argument. */
static void add_raw_text(struct gt_describer *describer, struct gt_slice *slice,
                         enum gt_arg_name name, const char *text) {
    gt_builder_clear(&describer->text);
    gt_text_add_safe(&describer->text, text);
    gt_slice_add_text(slice, name, gt_builder_text(&describer->text));
}

static void set_name(struct gt_slice *slice, const struct gt_name *name) {
    slice->name = name->text;
    slice->name_number = name->index;
}

static void describe_call(struct gt_describer *describer, const struct gt_row *row,
                          struct gt_slice *slice) {
    const struct gt_function *function = row->call.function;
    slice->function = function;
    slice->category = gt_is_driver_function(function) ? GT_SLICE_DRIVER : GT_SLICE_RUNTIME;
    set_name(slice, gt_dictionary_function(&describer->dictionary, function));
    gt_slice_add_number(slice, GT_ARG_CORRELATION, row->id);
    if (row->kind == GT_ROW_OPEN_CALL) {
        gt_slice_add_text(slice, GT_ARG_TIMING, gt_quality_word(GT_UNFINISHED));
    } else if (row->call.result) {
        add_raw_text(describer, slice, GT_ARG_RESULT, row->call.result->name);
    }
}

static void describe_kernel(struct gt_describer *describer, const struct gt_row *row,
                            struct gt_slice *slice) {
    const struct gt_kernel *kernel = row->op.kernel;
    uint64_t shared_bytes = kernel->static_shared_bytes + row->op.bytes;
    struct gt_op launch = {
        .kernel = kernel, .stream = row->op.stream, .dynamic_shared_bytes = row->op.bytes};
    memcpy(launch.grid, row->op.shape[0], sizeof launch.grid);
    memcpy(launch.block, row->op.shape[1], sizeof launch.block);
    struct gt_occupancy occupancy = gt_occupancy_of(&launch);
    set_name(slice, gt_dictionary_kernel(&describer->dictionary, kernel).full);
    gt_slice_add_number(slice, GT_ARG_REGISTERS, kernel->registers);
    gt_slice_add_number(slice, GT_ARG_SHARED_BYTES, shared_bytes);
    if (occupancy.has_load) {
        add_ratio(slice, GT_ARG_BLOCKS_PER_SM, occupancy.blocks);
        add_ratio(slice, GT_ARG_WARPS_PER_SM, occupancy.warps);
    }
    add(slice, (struct gt_arg){GT_ARG_GRID, GT_VALUE_TRIPLE, .triple = row->op.shape[0]});
    add(slice, (struct gt_arg){GT_ARG_BLOCK, GT_VALUE_TRIPLE, .triple = row->op.shape[1]});
    if (occupancy.has_percent) {
        gt_slice_add_number(slice, GT_ARG_OCCUPANCY, occupancy.percent);
    }
}

static void describe_other_op(struct gt_describer *describer, const struct gt_row *row,
                              struct gt_slice *slice) {
    static const char *const directions[GT_DIRECTION_COUNT] = {
        "<unknown>", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP",
    };
    struct gt_builder *name = &describer->name;
    gt_builder_clear(name);
    if (row->op_kind == GT_OP_COPY) {
        gt_builder_printf(name, "Memcpy %s (%s -> %s)", directions[row->op.direction],
                          gt_memory_name(row->op.from_kind), gt_memory_name(row->op.to_kind));
    } else if (row->op_kind == GT_OP_FILL) {
        gt_builder_printf(name, "Memset (%s)", gt_memory_name(row->op.to_kind));
    } else {
        gt_builder_put(name, gt_bracketed_name(row->op_kind, row->op.stream->context->device));
    }
    set_name(slice, gt_dictionary_add(&describer->dictionary, gt_builder_text(name)));
    if (row->op_kind == GT_OP_GRAPH) {
        return;
    }
    gt_slice_add_number(slice, GT_ARG_BYTES, row->op.bytes);
    if (row->end_ns > row->start_ns) {
        add_ratio(slice, GT_ARG_BANDWIDTH,
                  (double)row->op.bytes / (double)(row->end_ns - row->start_ns));
    }
}

static void describe_op(struct gt_describer *describer, const struct gt_row *row,
                        struct gt_slice *slice) {
    /* PyTorch has no category for a prefetch or a graph launch, so they are given those of a copy
     * and a kernel. Analysis tools would count work of an unknown category as idle time. */
    static const enum gt_slice_category categories[] = {
        [GT_OP_KERNEL] = GT_SLICE_KERNEL, [GT_OP_COPY] = GT_SLICE_COPY,
        [GT_OP_FILL] = GT_SLICE_FILL,     [GT_OP_PREFETCH] = GT_SLICE_COPY,
        [GT_OP_GRAPH] = GT_SLICE_KERNEL,
    };
    const struct gt_stream *stream = row->op.stream;
    slice->is_instant = row->kind == GT_ROW_NO_SPAN;
    slice->category = slice->is_instant ? GT_SLICE_NO_SPAN : categories[row->op_kind];
    gt_slice_add_number(slice, GT_ARG_DEVICE, stream->context->device->number);
    gt_slice_add_number(slice, GT_ARG_CONTEXT, stream->context->number);
    gt_slice_add_number(slice, GT_ARG_STREAM, stream->number);
    gt_slice_add_number(slice, GT_ARG_CORRELATION, row->id);
    if (row->op_kind == GT_OP_KERNEL) {
        describe_kernel(describer, row, slice);
    } else {
        describe_other_op(describer, row, slice);
    }
    if (row->quality != GT_MEASURED) {
        gt_slice_add_text(slice, GT_ARG_TIMING, gt_quality_word(row->quality));
    }
    if (row->quality == GT_INFERRED) {
        gt_slice_add_number(slice, GT_ARG_INFERRED_NS, row->inferred_ns);
    }
}

static void name_range(struct gt_describer *describer, const struct gt_range *range,
                       struct gt_slice *slice) {
    struct gt_builder *name = &describer->name;
    gt_builder_clear(name);
    if (*range->domain->name) {
        gt_text_add_safe(name, range->domain->name);
        gt_builder_put(name, ":");
    }
    gt_text_add_safe(name, range->text);
    slice->name = gt_builder_text(name);
    if (describer->range_name_bytes < MOST_RANGE_NAME_BYTES) {
        size_t known = describer->dictionary.names.count;
        set_name(slice, gt_names_add(&describer->dictionary.names, slice->name));
        describer->range_name_bytes +=
            slice->name_number == known ? name->size + NAME_OVERHEAD_BYTES : 0;
    }
}

static void add_category(struct gt_describer *describer, const struct gt_trace *trace,
                         const struct gt_range *range, struct gt_slice *slice) {
    for (size_t i = 0; i < trace->category_count; i++) {
        const struct gt_category *category = &trace->categories[i];
        if (category->domain == range->domain && category->number == range->category) {
            add_raw_text(describer, slice, GT_ARG_CATEGORY, category->name);
            return;
        }
    }
    gt_slice_add_number(slice, GT_ARG_CATEGORY, range->category);
}

static void add_payload(struct gt_slice *slice, struct gt_payload payload) {
    if (payload.kind == GT_UNSIGNED_NUMBER) {
        gt_slice_add_number(slice, GT_ARG_PAYLOAD, payload.bits);
    } else if (payload.kind == GT_SIGNED_NUMBER) {
        add(slice, (struct gt_arg){GT_ARG_PAYLOAD, GT_VALUE_SIGNED, .integer = payload.integer});
    } else if (payload.kind == GT_REAL_NUMBER) {
        add(slice, (struct gt_arg){GT_ARG_PAYLOAD, GT_VALUE_REAL, .real = payload.real});
    }
}

static void describe_range(struct gt_describer *describer, const struct gt_trace *trace,
                           const struct gt_row *row, struct gt_slice *slice) {
    struct gt_range range;
    slice->category = row->kind == GT_ROW_RANGE ? GT_SLICE_RANGE : GT_SLICE_PROJECTION;
    gt_builder_clear(&describer->raw);
    char *bytes = gt_builder_extend(&describer->raw, row->range.size);
    if (!gt_spill_read(describer->spill, row->range.offset, bytes, row->range.size)) {
        return;
    }
    memcpy(&range, bytes, sizeof range);
    range.text = bytes + sizeof range;
    slice->is_instant = range.style == GT_RANGE_MARKER;
    name_range(describer, &range, slice);
    gt_slice_add_number(slice, GT_ARG_RANGE_ID, range.id);
    if (row->quality != GT_MEASURED) {
        gt_slice_add_text(slice, GT_ARG_TIMING, gt_quality_word(row->quality));
    }
    if (range.category) {
        add_category(describer, trace, &range, slice);
    }
    if (range.color >= 0) {
        snprintf(describer->color, sizeof describer->color, "#%06" PRIx32,
                 (uint32_t)range.color & 0xffffff);
        gt_slice_add_text(slice, GT_ARG_COLOR, describer->color);
    }
    add_payload(slice, gt_payload_of(&range));
    if (range.never_ended) {
        gt_slice_add_text(slice, GT_ARG_TIMING, gt_quality_word(GT_UNFINISHED));
    }
}

static void add_known_text(struct gt_slice *slice, enum gt_arg_name name, const char *safe) {
    if (safe) {
        gt_slice_add_text(slice, name, safe);
    }
}

void gt_describe(struct gt_describer *describer, const struct gt_trace *trace,
                 const struct gt_row *row, struct gt_slice *slice) {
    slice->is_instant = false;
    slice->start_ns = row->start_ns;
    slice->end_ns = row->end_ns;
    slice->name = "";
    slice->name_number = SIZE_MAX;
    slice->function = NULL;
    slice->arg_count = 0;
    if (row->kind == GT_ROW_RANGE || row->kind == GT_ROW_PROJECTION) {
        describe_range(describer, trace, row, slice);
    } else if (row->kind == GT_ROW_OP || row->kind == GT_ROW_NO_SPAN) {
        describe_op(describer, row, slice);
        if (row->is_communication) {
            gt_collective_args_describe(describer->collectives, trace->member, row->id, slice);
        }
    } else {
        describe_call(describer, row, slice);
    }
    if (row->source) {
        add_known_text(slice, GT_ARG_SITE, row->source->site_text);
        add_known_text(slice, GT_ARG_OPERATOR, row->source->key.torch_operator);
        add_known_text(slice, GT_ARG_NODE, row->source->key.node);
        add_known_text(slice, GT_ARG_BACKWARD_SITE, row->source->backward_text);
    }
}

void gt_describer_free(struct gt_describer *describer) {
    gt_dictionary_free(&describer->dictionary);
    gt_builder_free(&describer->raw);
    gt_builder_free(&describer->name);
    gt_builder_free(&describer->text);
}
