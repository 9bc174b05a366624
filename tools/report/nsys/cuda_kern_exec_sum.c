/*
 * nsys's cuda_kern_exec_sum: how long launches spent in the API call, in the queue and on the GPU.
 * It has one row for each thread, GPU, launch function and kernel name.
 */
#include "tools/report/summary.h"

static const struct gt_column columns[] = {
    {"PID", GT_COLUMN_NUMBER},    {"TID", GT_COLUMN_NUMBER},       {"DevId", GT_COLUMN_NUMBER},
    {"Count", GT_COLUMN_NUMBER},  {"QCount", GT_COLUMN_NUMBER},    GT_SPREAD_COLUMNS("T"),
    GT_SPREAD_COLUMNS("A"),       GT_SPREAD_COLUMNS("Q"),          GT_SPREAD_COLUMNS("K"),
    {"API Name", GT_COLUMN_TEXT}, {"Kernel Name", GT_COLUMN_TEXT}, {0},
};

enum part {
    TOTAL, /* from the call's start until both the call and the kernel have ended */
    CALL,
    QUEUE, /* from the call's return to the kernel's start, if the kernel started later */
    KERNEL,
    PARTS
};

struct row {
    struct key {
        uint64_t pid, tid, device;
        const struct gt_name *function, *kernel;
    } key;
    struct gt_group parts[PARTS];
};

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    return gt_summary_create(naming, spill, (struct gt_struct_map)GT_STRUCT_MAP(struct row), PARTS);
}

static void add_op(void *state, const struct gt_op *op) {
    struct gt_summary *summary = state;
    const struct gt_call *call = &op->call;
    if (op->kind != GT_OP_KERNEL || (op->quality == GT_IN_GRAPH && !op->is_within_launch)) {
        return;
    }
    const struct key key = {call->thread->pid, call->thread->tid,
                            op->stream->context->device->number,
                            gt_namer_call(&summary->namer, call), gt_namer_op(&summary->namer, op)};
    struct gt_group *parts = ((struct row *)gt_struct_map_find_or_add(&summary->rows, &key))->parts;
    if (op->is_replayed) {
        parts[CALL].count++;
    } else if (op->quality == GT_IN_GRAPH) {
        parts[CALL].count += op->repeats;
        parts[CALL].coverage.inferred += op->repeats;
        parts[CALL].inferred.spill = parts[CALL].measured.count ? NULL : summary->spill;
        gt_distribution_add_repeats(&parts[CALL].inferred, call->end_ns - call->start_ns,
                                    op->repeats);
    } else {
        gt_group_add(&parts[CALL], call->end_ns - call->start_ns, summary->spill);
    }
    gt_group_add_op_time(&parts[KERNEL], op, summary->spill);
    if (!gt_op_has_span(op)) {
        gt_group_add_mode(&parts[TOTAL], op, 0, summary->spill);
        parts[TOTAL].count += gt_op_runs(op);
        parts[TOTAL].coverage.missing += gt_op_runs(op);
    } else {
        gt_coverage_add(&parts[TOTAL].coverage, op);
        uint64_t end_ns = op->end_ns > call->end_ns ? op->end_ns : call->end_ns;
        gt_group_add(&parts[TOTAL], end_ns - call->start_ns, summary->spill);
        gt_group_add_mode(&parts[TOTAL], op, end_ns - call->start_ns, summary->spill);
        if (op->start_ns >= call->end_ns) {
            gt_coverage_add(&parts[QUEUE].coverage, op);
            gt_group_add(&parts[QUEUE], op->start_ns - call->end_ns, summary->spill);
            gt_group_add_mode(&parts[QUEUE], op, op->start_ns - call->end_ns, summary->spill);
        }
    }
}

static int by_mean(const void *a, const void *b) {
    double first = gt_group_mean(&(*(const struct row *const *)a)->parts[TOTAL]);
    double second = gt_group_mean(&(*(const struct row *const *)b)->parts[TOTAL]);
    return (first < second) - (first > second);
}

/*
 * If no kernel waited in the queue, nsys leaves the queue's cells empty, but prints a StdDev of 0.
 */
static void print_queue(const struct row *row, struct gt_table *table) {
    if (row->parts[QUEUE].count || !row->parts[TOTAL].measured.count) {
        /* As many of the unsampled kernels waited in the queue as of the samples. */
        const struct gt_group *total = &row->parts[TOTAL];
        struct gt_group queue = row->parts[QUEUE];
        queue.unsampled = (uint64_t)((double)total->unsampled * (double)queue.samples.count /
                                     (double)gt_max(total->samples.count, 1));
        gt_group_print_spread(&queue, table);
        return;
    }
    gt_table_skip(table, 4);
    gt_table_real(table, 0);
}

static void print(void *state, struct gt_table *table) {
    struct gt_summary *summary = state;
    gt_struct_map_sort(&summary->rows, by_mean);
    gt_table_begin(table, columns);
    for (size_t i = 0; i < summary->rows.count; i++) {
        const struct row *row = summary->rows.items[i];
        gt_table_integer(table, row->key.pid);
        gt_table_integer(table, row->key.tid);
        gt_table_integer(table, row->key.device);
        gt_table_integer(table, row->parts[CALL].count);
        gt_table_integer(table, row->parts[QUEUE].count);
        gt_group_print_spread(&row->parts[TOTAL], table);
        gt_group_print_spread(&row->parts[CALL], table);
        print_queue(row, table);
        gt_group_print_spread(&row->parts[KERNEL], table);
        gt_table_text(table, row->key.function->text);
        gt_table_text(table, row->key.kernel->text);
    }
    gt_table_end(table);
}

const struct gt_report gt_cuda_kern_exec_sum = {
    .name = "cuda_kern_exec_sum",
    .old_name = "kernexecsum",
    .title = "CUDA Kernel Launch & Exec Time Summary",
    .row = "thread, GPU, launch function and kernel name, with the total (T), call (A), queue (Q) "
           "and kernel (K) times",
    .names_kernels = true,
    .names_by_range = true,
    .create = create,
    .op = add_op,
    .end_trace = gt_summary_end_trace,
    .print = print,
    .destroy = gt_summary_destroy,
};
