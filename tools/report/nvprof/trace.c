/*
 * nvprof's --print-gpu-trace and --print-api-trace, alone or merged into one table: a row for each
 * operation or call, in order of start time. They are printed as text or in nvprof's own CSV
 * layout.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/text.h"
#include "tools/model/coverage.h"
#include "tools/report/listing.h"
#include "tools/report/nvprof/nvprof.h"

enum column {
    START,
    DURATION,
    GRID,
    BLOCK,
    REGISTERS,
    STATIC_SHARED,
    DYNAMIC_SHARED,
    SIZE,
    THROUGHPUT,
    FROM,
    TO,
    DEVICE,
    CONTEXT,
    STREAM,
    COLUMN_COUNT,
};

static const struct {
    const char *text, *csv;
    int width;
    const char *blank; /* an empty cell in CSV, where a shape takes three fields */
} columns[COLUMN_COUNT] = {
    {"Start", "\"Start\"", 8, ""},
    {"Duration", "\"Duration\"", 9, ""},
    {"Grid Size", "\"Grid X\",\"Grid Y\",\"Grid Z\"", 20, ",,"},
    {"Block Size", "\"Block X\",\"Block Y\",\"Block Z\"", 15, ",,"},
    {"Regs*", "\"Registers Per Thread\"", 9, ""},
    {"SSMem*", "\"Static SMem\"", 9, ""},
    {"DSMem*", "\"Dynamic SMem\"", 9, ""},
    {"Size", "\"Size\"", 9, ""},
    {"Throughput", "\"Throughput\"", 11, ""},
    {"SrcMemType", "\"SrcMemType\"", 11, ""},
    {"DstMemType", "\"DstMemType\"", 11, ""},
    {"Device", "\"Device\"", 16, ""},
    {"Context", "\"Context\"", 9, ""},
    {"Stream", "\"Stream\"", 9, ""},
};

static const char legend[] =
    "\nRegs: registers for each thread.\n"
    "SSMem: static shared memory for each block.\n"
    "DSMem: dynamic shared memory for each block.\n"
    "SrcMemType: the kind of memory that a copy reads, or a memset writes.\n"
    "DstMemType: the kind of memory that a copy writes.\n";

enum {
    DEVICE_CHARACTERS = 15,
    ID_WIDTH = 12, /* room for a correlation id after a name, as in " [112]" */
};

struct row {
    struct gt_moment moment;
    uint64_t duration_ns;
    uint64_t bytes; /* the bytes moved; for a kernel, its dynamic shared memory */
    const struct gt_name *name;
    const struct gt_stream *stream;
    const struct gt_kernel *kernel;
    uint32_t grid[3], block[3];
    enum {
        CALL,
        /*
         * A row that is not printed. It sorts just after a launch's CALL row, and supplies the
         * kernel's name for that row.
         */
        LAUNCHED,
        OPERATION,
    } role;
    uint8_t kind, from_kind, to_kind;
    bool has_time;
    uint8_t certainty;
};

struct trace {
    struct gt_listing *listing;
    bool with_ops, with_calls;
    double maxima[COLUMN_COUNT];
    uint64_t last_start_ns; /* the latest start so far in the trace being read */

    struct gt_table *table;
    const struct gt_unit *units[COLUMN_COUNT];
    struct gt_builder cells[COLUMN_COUNT], line;
    struct gt_nvprof_names names;
};

static void *create_with(struct gt_naming naming, struct gt_spill *spill, bool ops, bool calls) {
    struct trace *self = gt_alloc(sizeof *self);
    naming.nvprof = true;
    self->listing = gt_listing_create(naming, spill, sizeof(struct row));
    self->with_ops = ops;
    self->with_calls = calls;
    return self;
}

static void *create_gpu(struct gt_naming naming, struct gt_spill *spill) {
    return create_with(naming, spill, true, false);
}

static void *create_api(struct gt_naming naming, struct gt_spill *spill) {
    return create_with(naming, spill, false, true);
}

static void *create_both(struct gt_naming naming, struct gt_spill *spill) {
    return create_with(naming, spill, true, true);
}

static void destroy(void *self) {
    gt_listing_destroy(((struct trace *)self)->listing);
    free(self);
}

static bool moves_bytes(const struct row *row) {
    return row->role == OPERATION && row->kind != GT_OP_KERNEL && row->kind != GT_OP_GRAPH;
}

/* Returns the row's number for a column, or -1 if it has none. */
static double value_of(const struct row *row, enum column column) {
    switch (column) {
    case START:
        return row->has_time ? (double)row->moment.start_ns : -1;
    case DURATION:
        return row->has_time ? (double)row->duration_ns : -1;
    case STATIC_SHARED:
        return row->kernel ? (double)row->kernel->static_shared_bytes : -1;
    case DYNAMIC_SHARED:
        return row->kernel ? (double)row->bytes : -1;
    case SIZE:
        return moves_bytes(row) ? (double)row->bytes : -1;
    case THROUGHPUT:
        return moves_bytes(row) && row->duration_ns
                   ? 1e9 * (double)row->bytes / (double)row->duration_ns
                   : -1;
    default:
        return -1;
    }
}

/* Tracks each column's greatest value, from which its unit is chosen. */
static void update_maxima(struct trace *self, const struct row *row) {
    for (int column = DURATION; column <= THROUGHPUT; column++) {
        double value = value_of(row, column);
        self->maxima[column] = value > self->maxima[column] ? value : self->maxima[column];
    }
    if (row->moment.start_ns > self->last_start_ns) {
        self->last_start_ns = row->moment.start_ns;
    }
}

static void add_call(void *state, const struct gt_call *call) {
    struct trace *self = state;
    struct row *row = gt_listing_add_call(self->listing, call);
    row->duration_ns = call->end_ns - call->start_ns;
    row->name = gt_namer_call(&self->listing->namer, call);
    row->has_time = true;
    update_maxima(self, row);
}

static void add_op(void *state, const struct gt_op *op) {
    struct trace *self = state;
    if (op->quality == GT_IN_GRAPH) {
        return;
    }
    const struct gt_name *name = gt_namer_op(&self->listing->namer, op);
    if (self->with_calls && op->kernel && op->call.function->kind == GT_CALL_LAUNCH) {
        struct row *row = gt_listing_add_call(self->listing, &op->call);
        row->role = LAUNCHED;
        row->name = name;
    }
    if (self->with_ops) {
        struct row *row = gt_listing_add_op(self->listing, op);
        row->role = OPERATION;
        row->duration_ns = op->end_ns - op->start_ns;
        row->bytes = op->kernel ? op->dynamic_shared_bytes : op->bytes;
        row->name = name;
        row->stream = op->stream;
        row->kernel = op->kernel;
        memcpy(row->grid, op->grid, sizeof row->grid);
        memcpy(row->block, op->block, sizeof row->block);
        row->kind = (uint8_t)op->kind;
        row->from_kind = (uint8_t)(op->kind == GT_OP_FILL ? op->to_kind : op->from_kind);
        row->to_kind = (uint8_t)op->to_kind;
        row->has_time = gt_op_has_span(op);
        row->certainty = (uint8_t)gt_op_certainty(op);
        update_maxima(self, row);
    }
}

static void end_trace(void *state, const struct gt_trace *trace) {
    struct trace *self = state;
    double last_ns = (double)gt_member_time(trace->member, self->last_start_ns);
    self->maxima[START] = last_ns > self->maxima[START] ? last_ns : self->maxima[START];
    self->last_start_ns = 0;
    gt_listing_end_trace(self->listing, trace);
}

static size_t column_count(const struct trace *self) {
    return self->with_ops ? COLUMN_COUNT : GRID;
}

/*
 * Writes the cells as one line, followed by `ending`, and clears them. In the text layout an empty
 * cell is shown as `absent`.
 */
static void write_line(struct trace *self, const char *absent, const char *ending) {
    bool csv = gt_nvprof_is_csv(self->table);
    gt_builder_clear(&self->line);
    for (size_t i = 0; i < column_count(self); i++) {
        struct gt_builder *cell = &self->cells[i];
        const char *text = cell->size ? cell->data : csv ? columns[i].blank : absent;
        size_t width = csv ? SIZE_MAX : gt_text_characters(text, strlen(text));
        size_t room = (size_t)columns[i].width;
        gt_builder_repeat(&self->line, ' ', width < room ? room - width : 0);
        gt_builder_put(&self->line, text);
        gt_builder_put(&self->line, csv ? "," : " ");
        gt_builder_clear(cell);
    }
    while (!csv && !*ending && self->line.size && self->line.data[self->line.size - 1] == ' ') {
        self->line.data[--self->line.size] = '\0';
    }
    gt_builder_repeat(&self->line, ' ', csv || !*ending ? 0 : 1 + (size_t)self->names.gap);
    fprintf(self->table->file, "%s%s\n", gt_builder_text(&self->line), ending);
}

static void write_header(struct trace *self) {
    bool csv = gt_nvprof_is_csv(self->table);
    for (size_t i = 0; i < column_count(self); i++) {
        gt_builder_put(&self->cells[i], csv ? columns[i].csv : columns[i].text);
    }
    write_line(self, "", csv ? "\"Name\",\"Correlation_ID\"" : "Name");
    if (!gt_nvprof_has_units(self->table)) {
        return;
    }
    for (size_t i = 0; i < column_count(self); i++) {
        if (self->units[i]) {
            gt_builder_printf(&self->cells[i], "%s%s", self->units[i]->name,
                              i == THROUGHPUT ? "/s" : "");
        }
    }
    write_line(self, "", csv ? "," : "");
}

static void fill_value(struct trace *self, enum column column, double value) {
    const struct gt_unit *unit = self->units[column];
    struct gt_builder *cell = &self->cells[column];
    if (column > DURATION && column != THROUGHPUT && unit && unit->size == 1) {
        gt_builder_printf(cell, "%.0f", value);
    } else if (unit && gt_nvprof_is_csv(self->table)) {
        gt_builder_printf(cell, "%f", value / unit->size);
    } else if (column <= DURATION) {
        gt_builder_put(cell, gt_nvprof_time(value, unit).text);
    } else {
        gt_builder_put(cell, gt_nvprof_size(value, unit, column == THROUGHPUT ? "/s" : "").text);
    }
}

static void fill_shape(struct trace *self, enum column column, const uint32_t shape[3]) {
    gt_builder_printf(&self->cells[column],
                      gt_nvprof_is_csv(self->table) ? "%" PRIu32 ",%" PRIu32 ",%" PRIu32
                                                    : "(%" PRIu32 " %" PRIu32 " %" PRIu32 ")",
                      shape[0], shape[1], shape[2]);
}

static void fill_device(struct trace *self, const struct gt_device *device) {
    struct gt_builder safe = {0};
    gt_text_add_safe(&safe, device->name);
    gt_builder_printf(&safe, " (%" PRIu64 ")", device->number);
    if (gt_nvprof_is_csv(self->table)) {
        gt_text_add_csv(&self->cells[DEVICE], safe.data, true);
    } else {
        gt_builder_add(&self->cells[DEVICE], safe.data,
                       gt_text_prefix_bytes(safe.data, DEVICE_CHARACTERS));
    }
    gt_builder_free(&safe);
}

static void fill_operation(struct trace *self, const struct row *row) {
    const char *quote = gt_nvprof_is_csv(self->table) ? "\"" : "";
    struct gt_builder *cells = self->cells;
    if (row->kernel) {
        fill_shape(self, GRID, row->grid);
        fill_shape(self, BLOCK, row->block);
        gt_builder_printf(&cells[REGISTERS], "%" PRIu64, row->kernel->registers);
    }
    if (row->kind == GT_OP_COPY || row->kind == GT_OP_FILL) {
        gt_builder_printf(&cells[FROM], "%s%s%s", quote, gt_memory_name(row->from_kind), quote);
    }
    if (row->kind == GT_OP_COPY) {
        gt_builder_printf(&cells[TO], "%s%s%s", quote, gt_memory_name(row->to_kind), quote);
    }
    fill_device(self, row->stream->context->device);
    gt_builder_printf(&cells[CONTEXT], "%s%" PRIu64 "%s", quote, row->stream->context->number,
                      quote);
    gt_builder_printf(&cells[STREAM], "%s%" PRIu64 "%s", quote, row->stream->number, quote);
}

/*
 * Prints one row. `launched` is the kernel's name if the row is a call that launched a kernel, and
 * otherwise NULL.
 */
static void write_row(struct trace *self, const struct row *row, const struct gt_name *launched) {
    struct gt_builder ending = {0};
    uint64_t id = row->moment.call_id;
    for (size_t column = 0; column < column_count(self); column++) {
        if (value_of(row, column) >= 0) {
            if (column == DURATION && !gt_nvprof_is_csv(self->table)) {
                gt_builder_put(&self->cells[column], gt_table_sign(self->table, row->certainty));
            }
            fill_value(self, column, value_of(row, column));
        }
    }
    if (row->role == OPERATION) {
        fill_operation(self, row);
    }
    gt_builder_put(&ending, gt_nvprof_name(&self->names, row->name->text));
    if (gt_nvprof_is_csv(self->table)) {
        gt_builder_printf(&ending, ",%" PRIu64, id);
    } else if (launched) {
        gt_builder_printf(&ending, " (%s [%" PRIu64 "])",
                          gt_nvprof_name(&self->names, launched->text), id);
    } else if (row->kernel) {
        gt_builder_printf(&ending, " [%" PRIu64 "]", id);
    }
    write_line(self, "-", gt_builder_text(&ending));
    gt_builder_free(&ending);
    self->table->row_count++;
}

static void write_rows(struct trace *self) {
    const struct row *next = gt_listing_next(self->listing, self->table);
    while (next) {
        struct row row = *next;
        next = gt_listing_next(self->listing, self->table);
        bool is_named = next && next->role == LAUNCHED && row.role == CALL &&
                        next->moment.trace == row.moment.trace &&
                        next->moment.call_id == row.moment.call_id;
        if (row.role != LAUNCHED) {
            write_row(self, &row, is_named ? next->name : NULL);
        }
    }
}

static void lay_out(struct trace *self) {
    size_t before = 1;
    for (size_t column = 0; column < column_count(self); column++) {
        before += (size_t)columns[column].width + 1;
        if (column <= DURATION) {
            self->units[column] = gt_nvprof_time_unit(self->table, self->maxima[column]);
        } else if (column >= STATIC_SHARED && column <= THROUGHPUT) {
            self->units[column] = gt_nvprof_size_unit(self->table, self->maxima[column]);
        }
    }
    self->names = (struct gt_nvprof_names){.table = self->table};
    const struct gt_names *all = &self->listing->namer.names;
    for (size_t i = 0; i < all->count; i++) {
        gt_nvprof_names_expect(&self->names, all->items[i]->text);
    }
    gt_nvprof_names_place(&self->names, before,
                          ID_WIDTH + (self->with_calls ? strlen("cudaLaunchKernel ()") : 0));
}

static void print(void *state, struct gt_table *table) {
    struct trace *self = state;
    if (!gt_listing_sort_by_start(self->listing)) {
        return;
    }
    self->table = table;
    lay_out(self);
    gt_nvprof_begin(table);
    write_header(self);
    write_rows(self);
    if (self->with_ops && !gt_nvprof_is_csv(table)) {
        fputs(legend, table->file);
    }
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        gt_builder_free(&self->cells[i]);
    }
    gt_builder_free(&self->line);
    gt_nvprof_names_free(&self->names);
}

#define TRACE(...) \
    { .op = add_op, .end_trace = end_trace, .print = print, .destroy = destroy, __VA_ARGS__ }

const struct gt_report gt_nvprof_gpu_trace = TRACE(.create = create_gpu, .names_kernels = true);
const struct gt_report gt_nvprof_api_trace = TRACE(.create = create_api, .call = add_call);
const struct gt_report gt_nvprof_whole_trace =
    TRACE(.create = create_both, .call = add_call, .names_kernels = true);
