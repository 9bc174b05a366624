/* The nsys rules that list single calls or operations, longest first. */
#include <stdlib.h>
#include <string.h>

#include "tools/analyze/nsys/rules.h"
#include "tools/base/sorter.h"
#include "tools/report/cells.h"

enum {
    RUN_ROWS = 1 << 16,
    /* A synchronous copy to the device of up to this size returns without waiting for the GPU, so
     * cuda_memcpy_sync does not list it. */
    STAGED_BYTES = 64000,
};

#define TIME_COLUMNS                \
    {"Duration", GT_COLUMN_TIME}, { \
        "Start", GT_COLUMN_TIME     \
    }
#define OP_COLUMNS                                                                           \
    {"Bytes", GT_COLUMN_MEMORY}, {"PID", GT_COLUMN_NUMBER}, {"Device ID", GT_COLUMN_NUMBER}, \
        {"Context ID", GT_COLUMN_NUMBER}, {"Green Context ID", GT_COLUMN_NUMBER},            \
        {"Stream ID", GT_COLUMN_NUMBER}, {                                                   \
        "API Name", GT_COLUMN_TEXT                                                           \
    }

static const struct gt_column copy_columns[] = {
    TIME_COLUMNS, {"Src Kind", GT_COLUMN_TEXT}, {"Dst Kind", GT_COLUMN_TEXT}, OP_COLUMNS, {0}};
static const struct gt_column fill_columns[] = {
    TIME_COLUMNS, {"Memory Kind", GT_COLUMN_TEXT}, OP_COLUMNS, {0}};
static const struct gt_column call_columns[] = {TIME_COLUMNS,
                                                {"PID", GT_COLUMN_NUMBER},
                                                {"TID", GT_COLUMN_NUMBER},
                                                {"API Name", GT_COLUMN_TEXT},
                                                {0}};

struct row {
    uint64_t duration_ns, start_ns, bytes;
    const struct gt_function *function;
    const struct gt_thread *thread;
    const struct gt_stream *stream;
    enum gt_memory_kind from_kind, to_kind;
};

struct list {
    struct gt_sorter *sorter;
    const struct gt_member *member;
    uint64_t most_rows;
};

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    (void)naming;
    struct list *list = gt_alloc(sizeof *list);
    list->sorter = gt_sorter_new(spill, sizeof(struct row), RUN_ROWS);
    return list;
}

static void destroy(void *list) {
    gt_sorter_free(((struct list *)list)->sorter);
    free(list);
}

static void limit(void *list, const struct gt_rule_arguments *limits) {
    ((struct list *)list)->most_rows = (uint64_t)limits->rows;
}

static void begin_trace(void *list, const struct gt_member *member) {
    ((struct list *)list)->member = member;
}

static void add_op(struct list *list, const struct gt_op *op) {
    if (gt_op_has_span(op)) {
        *(struct row *)gt_sorter_add(list->sorter) =
            (struct row){.duration_ns = op->end_ns - op->start_ns,
                         .start_ns = gt_member_time(list->member, op->start_ns),
                         .bytes = op->bytes,
                         .function = op->call.function,
                         .thread = op->call.thread,
                         .stream = op->stream,
                         .from_kind = op->from_kind,
                         .to_kind = op->to_kind};
    }
}

static void add_if_pageable(void *list, const struct gt_op *op) {
    if (op->kind == GT_OP_COPY && !op->is_blocking_call &&
        op->call.function->kind == GT_CALL_COPY &&
        (op->from_kind == GT_MEMORY_PAGEABLE || op->to_kind == GT_MEMORY_PAGEABLE)) {
        add_op(list, op);
    }
}

static void add_if_blocking(void *list, const struct gt_op *op) {
    if (op->kind == GT_OP_COPY && op->is_blocking_call &&
        op->direction != GT_COPY_DEVICE_TO_DEVICE &&
        (op->direction != GT_COPY_HOST_TO_DEVICE || op->bytes > STAGED_BYTES)) {
        add_op(list, op);
    }
}

static void add_if_blocking_fill(void *list, const struct gt_op *op) {
    if (op->kind == GT_OP_FILL && op->is_blocking_call &&
        (op->to_kind == GT_MEMORY_PINNED || op->to_kind == GT_MEMORY_MANAGED)) {
        add_op(list, op);
    }
}

static void add_if_waiting(void *state, const struct gt_call *call) {
    struct list *list = state;
    if (call->function->kind == GT_CALL_SYNC && !strstr(call->function->name, "Event")) {
        *(struct row *)gt_sorter_add(list->sorter) =
            (struct row){.duration_ns = call->end_ns - call->start_ns,
                         .start_ns = gt_member_time(list->member, call->start_ns),
                         .function = call->function,
                         .thread = call->thread};
    }
}

static int by_duration(const void *left, const void *right) {
    const struct row *a = left;
    const struct row *b = right;
    if (a->duration_ns != b->duration_ns) {
        return a->duration_ns > b->duration_ns ? -1 : 1;
    }
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static void print_op_cells(const struct row *row, struct gt_table *table) {
    const struct gt_context *context = row->stream->context;
    gt_table_text(table, gt_memory_name(row->to_kind));
    gt_table_integer(table, row->bytes);
    gt_table_integer(table, row->thread->pid);
    gt_table_integer(table, context->device->number);
    gt_table_integer(table, context->number);
    gt_cell_if(table, context->kind == GT_CONTEXT_GREEN, context->number);
    gt_table_integer(table, row->stream->number);
}

static void print_rows(struct list *list, struct gt_table *table, const struct gt_column *columns) {
    if (!gt_sorter_sort(list->sorter, by_duration, NULL, NULL)) {
        return;
    }
    gt_table_begin(table, columns);
    const struct row *row;
    for (uint64_t count = 0; count < list->most_rows && (row = gt_sorter_next(list->sorter));
         count++) {
        gt_table_integer(table, row->duration_ns);
        gt_table_integer(table, row->start_ns);
        if (columns == copy_columns) {
            gt_table_text(table, gt_memory_name(row->from_kind));
        }
        if (row->stream) {
            print_op_cells(row, table);
        } else {
            gt_table_integer(table, row->thread->pid);
            gt_table_integer(table, row->thread->tid);
        }
        gt_table_text(table, row->function->name);
    }
    gt_table_end(table);
}

static void print_copies(void *list, struct gt_table *table) {
    print_rows(list, table, copy_columns);
}

static void print_fills(void *list, struct gt_table *table) {
    print_rows(list, table, fill_columns);
}

static void print_calls(void *list, struct gt_table *table) {
    print_rows(list, table, call_columns);
}

#define RULE(...)                                                                         \
    {                                                                                     \
        .create = create, .limit = limit, .begin_trace = begin_trace, .destroy = destroy, \
        __VA_ARGS__                                                                       \
    }

const struct gt_report gt_cuda_memcpy_async =
    RULE(.name = "cuda_memcpy_async", .title = "CUDA Async Memcpy with Pageable Memory",
         .op = add_if_pageable, .print = print_copies);
const struct gt_report gt_cuda_memcpy_sync =
    RULE(.name = "cuda_memcpy_sync", .title = "CUDA Synchronous Memcpy", .op = add_if_blocking,
         .print = print_copies);
const struct gt_report gt_cuda_memset_sync =
    RULE(.name = "cuda_memset_sync", .title = "CUDA Synchronous Memset", .op = add_if_blocking_fill,
         .print = print_fills);
const struct gt_report gt_cuda_api_sync =
    RULE(.name = "cuda_api_sync", .title = "CUDA Synchronization APIs", .call = add_if_waiting,
         .print = print_calls);
