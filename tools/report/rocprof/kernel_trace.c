/*
 * rocprof_kernel_trace: one row for each kernel launch, in the columns of rocprofv3's kernel trace.
 */
#include <inttypes.h>
#include <string.h>

#include "tools/report/listing.h"

static const struct gt_column columns[] = {
    {"Kind", GT_COLUMN_TEXT},
    {"Agent_Id", GT_COLUMN_TEXT},
    {"Queue_Id", GT_COLUMN_NUMBER},
    {"Stream_Id", GT_COLUMN_NUMBER},
    {"Thread_Id", GT_COLUMN_NUMBER},
    {"Dispatch_Id", GT_COLUMN_NUMBER},
    {"Kernel_Id", GT_COLUMN_NUMBER},
    {"Kernel_Name", GT_COLUMN_TEXT},
    {"Correlation_Id", GT_COLUMN_NUMBER},
    {"Start_Timestamp", GT_COLUMN_NUMBER},
    {"End_Timestamp", GT_COLUMN_NUMBER},
    {"LDS_Block_Size", GT_COLUMN_NUMBER},
    {"Scratch_Size", GT_COLUMN_NUMBER},
    {"VGPR_Count", GT_COLUMN_NUMBER},
    {"Accum_VGPR_Count", GT_COLUMN_NUMBER},
    {"SGPR_Count", GT_COLUMN_NUMBER},
    {"Workgroup_Size_X", GT_COLUMN_NUMBER},
    {"Workgroup_Size_Y", GT_COLUMN_NUMBER},
    {"Workgroup_Size_Z", GT_COLUMN_NUMBER},
    {"Grid_Size_X", GT_COLUMN_NUMBER},
    {"Grid_Size_Y", GT_COLUMN_NUMBER},
    {"Grid_Size_Z", GT_COLUMN_NUMBER},
    {0},
};

struct row {
    struct gt_moment moment;
    uint64_t end_ns, tid, dynamic_shared_bytes;
    const struct gt_name *name;
    const struct gt_stream *stream;
    const struct gt_kernel *kernel;
    uint32_t grid[3], block[3];
    bool has_span;
};

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    return gt_listing_create(naming, spill, sizeof(struct row));
}

static void add_op(void *state, const struct gt_op *op) {
    if (op->kind != GT_OP_KERNEL || op->quality == GT_IN_GRAPH) {
        return;
    }
    struct gt_listing *listing = state;
    struct row *row = gt_listing_add_op(listing, op);
    row->end_ns = op->end_ns;
    row->tid = op->call.thread->tid;
    row->dynamic_shared_bytes = op->dynamic_shared_bytes;
    row->name = gt_namer_op(&listing->namer, op);
    row->stream = op->stream;
    row->kernel = op->kernel;
    memcpy(row->grid, op->grid, sizeof row->grid);
    memcpy(row->block, op->block, sizeof row->block);
    row->has_span = gt_op_has_span(op);
}

static void print_resources(const struct row *row, struct gt_table *table) {
    const struct gt_kernel *kernel = row->kernel;
    /*
     * If the kernel's attributes could not be read, the trace holds zeros for its registers, shared
     * memory and local memory. The cells are then left empty.
     */
    if (kernel->registers || kernel->static_shared_bytes || kernel->local_bytes) {
        gt_table_integer(table, kernel->static_shared_bytes + row->dynamic_shared_bytes);
        gt_table_integer(table, kernel->local_bytes);
        gt_table_integer(table, kernel->registers);
    } else {
        gt_table_skip(table, 3);
    }
    gt_table_skip(table, 2); /* AGPRs and SGPRs are not recorded */
}

static void print_row(const struct row *row, uint64_t dispatch, const char *agent,
                      struct gt_table *table) {
    gt_table_text(table, "KERNEL_DISPATCH");
    gt_table_text(table, agent);
    gt_table_skip(table, 1); /* hardware queues are not recorded */
    gt_table_integer(table, row->stream->number);
    gt_table_integer(table, row->tid);
    gt_table_integer(table, dispatch);
    gt_table_integer(table, row->kernel->index + 1);
    gt_table_text(table, row->name->text);
    gt_table_integer(table, row->moment.call_id);
    if (row->has_span) {
        gt_table_integer(table, row->moment.start_ns);
        gt_table_integer(table, row->end_ns);
    } else {
        gt_table_skip(table, 2);
    }
    print_resources(row, table);
    for (size_t i = 0; i < 3; i++) {
        gt_table_integer(table, row->block[i]);
    }
    for (size_t i = 0; i < 3; i++) {
        gt_table_integer(table, (uint64_t)row->grid[i] * row->block[i]);
    }
}

/*
 * Makes the text for the Agent_Id column. If the job has both vendors' GPUs (`mixed`), the vendor's
 * name is added, because each vendor numbers its devices from 0.
 */
static void name_agent(struct gt_builder *agent, const struct gt_device *device, bool mixed) {
    gt_builder_clear(agent);
    gt_builder_printf(agent, "Agent %" PRIu64, device->ordinal);
    if (mixed) {
        gt_builder_printf(agent, " [%s]", gt_vendor_name(device->vendor));
    }
}

/*
 * Prints the rows in order of trace and call, not of time. The timestamps are raw readings of each
 * host's clock, so those of different hosts cannot be compared.
 */
static void print(void *state, struct gt_table *table) {
    struct gt_listing *listing = state;
    const struct gt_device *device = NULL;
    struct gt_builder agent = {0};
    uint32_t trace = 0;
    uint64_t dispatch = 0;
    if (!gt_listing_sort_by_call(listing)) {
        return;
    }
    table->quotes_text = true;
    gt_table_begin(table, columns);
    for (const struct row *row; (row = gt_listing_next(listing, table));) {
        if (!device || device != row->stream->context->device) {
            device = row->stream->context->device;
            name_agent(&agent, device, listing->has_cuda_ops && listing->has_hip_ops);
        }
        dispatch = row->moment.trace == trace ? dispatch + 1 : 1;
        trace = row->moment.trace;
        print_row(row, dispatch, gt_builder_text(&agent), table);
    }
    gt_table_end(table);
    gt_builder_free(&agent);
}

const struct gt_report gt_rocprof_kernel_trace = {
    .name = "rocprof_kernel_trace",
    .title = "rocprofv3 Kernel Trace",
    .row = "kernel launch",
    .names_kernels = true,
    .csv_by_default = true,
    .create = create,
    .op = add_op,
    .end_trace = gt_listing_end_trace,
    .print = print,
    .destroy = gt_listing_destroy,
};
