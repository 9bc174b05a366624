/* The SQLite export: writes a job's events as rows in the schema of nsys's export. */

#include "tools/export/export.h"
#include "tools/export/labels.h"
#include "tools/export/sqlite/nsys_schema.h"
#include "tools/export/sqlite/nsys_targets.h"
#include "tools/model/load/read_trace.h"

#define INTEGER gt_integer_cell
#define TEXT gt_text_cell
#define NONE ((struct gt_cell){0})
#define NO_ID UINT32_MAX /* CUPTI's invalid id, for columns that may not be NULL */

struct sqlite {
    struct gt_database *database;
    struct gt_dictionary dictionary; /* becomes the table StringIds */
    /* Counts down from 0, to give negative rowids to the NVTX rows that name a domain or category.
     * The positive rowids are kept for ranges: nsys's reports print a range's rowid as its id. */
    uint64_t spare_rowid;
    const struct gt_selection *selection;
    struct gt_filter *filter;
    uint64_t shift_ns; /* is added to every time, and wraps around if it is negative */

    const struct gt_member *member;
    struct gt_sources *sources;
    uint64_t kernel_count;
    uint64_t last_launch;           /* the latest call that got its site from its kernel */
    struct gt_idmap graphs, events; /* map a handle to a small number, counting from 1 */
};

static struct gt_cell time_of(const struct sqlite *sqlite, uint64_t ns) {
    return INTEGER(gt_member_time(sqlite->member, ns) + sqlite->shift_ns);
}

static bool is_selected(const struct sqlite *sqlite, uint64_t start_ns, uint64_t end_ns) {
    return gt_selection_has_event(sqlite->selection, (int64_t)time_of(sqlite, start_ns).integer,
                                  (int64_t)time_of(sqlite, end_ns).integer);
}

static struct gt_cell id_of(const struct sqlite *sqlite, const struct gt_thread *thread) {
    return INTEGER(gt_nsys_global_id(sqlite->member->number, thread ? thread->tid : 0));
}

static struct gt_cell number_of(struct gt_idmap *numbers, uint64_t handle) {
    uintptr_t number = (uintptr_t)gt_idmap_get(numbers, handle);
    if (!number) {
        number = numbers->count + 1;
        gt_put(numbers, handle, (void *)number);
    }
    return INTEGER(number);
}

static struct gt_cell name_of(struct sqlite *sqlite, const struct gt_call *call) {
    return INTEGER(gt_dictionary_function(&sqlite->dictionary, call->function)->index);
}

static void add_site(struct sqlite *sqlite, enum gt_nsys_table table, uint64_t id,
                     const struct gt_source *source) {
    if (source) {
        GT_INSERT(sqlite->database, table, id_of(sqlite, NULL), INTEGER(id), INTEGER(source->id));
    }
}

static void add_call_site(struct sqlite *sqlite, const struct gt_call *call) {
    add_site(sqlite, GT_NSYS_CALL_SITES, call->id, gt_source_of_call(sqlite->sources, call));
}

/* A kernel in a graph shares its call with the graph's other kernels, so its site goes by its own
 * id. */
static void add_kernel_site(struct sqlite *sqlite, const struct gt_op *op) {
    const struct gt_source *source = gt_source_of_op(sqlite->sources, op);
    if (op->call.function->kind == GT_CALL_LAUNCH && op->call.id != sqlite->last_launch) {
        sqlite->last_launch = op->call.id;
        add_site(sqlite, GT_NSYS_CALL_SITES, op->call.id, source);
    } else if (op->call.function->kind == GT_CALL_GRAPH && gt_op_has_span(op)) {
        add_site(sqlite, GT_NSYS_NODE_SITES, sqlite->kernel_count, source);
    }
}

static void add_call(void *user, const struct gt_call *call) {
    struct sqlite *sqlite = user;
    if (!is_selected(sqlite, call->start_ns, call->end_ns)) {
        return;
    }
    GT_INSERT(sqlite->database, GT_NSYS_CALLS, time_of(sqlite, call->start_ns),
              time_of(sqlite, call->end_ns), INTEGER(gt_is_driver_function(call->function)),
              id_of(sqlite, call->thread), INTEGER(call->id), name_of(sqlite, call),
              INTEGER(call->result ? call->result->code : 0));
    add_call_site(sqlite, call);
}

static struct gt_cell green_id_of(const struct gt_context *context) {
    return context && context->kind == GT_CONTEXT_GREEN ? INTEGER(context->number) : NONE;
}

/* The cells with which every operation's row begins. */
#define OP_CELLS(sqlite, op)                                                                       \
    gt_sql_cell_if(gt_op_has_span(op), time_of(sqlite, (op)->start_ns)),                           \
        gt_sql_cell_if(gt_op_has_span(op), time_of(sqlite, (op)->end_ns)),                         \
        INTEGER((op)->stream->context->device->number), INTEGER((op)->stream->context->number),    \
        green_id_of((op)->stream->context), INTEGER((op)->stream->number), INTEGER((op)->call.id), \
        id_of(sqlite, NULL)

static void add_kernel(struct sqlite *sqlite, const struct gt_op *op) {
    const struct gt_kernel *kernel = op->kernel;
    struct gt_kernel_names names = gt_dictionary_kernel(&sqlite->dictionary, kernel);
    sqlite->kernel_count++;
    GT_INSERT(sqlite->database, GT_NSYS_KERNELS, OP_CELLS(sqlite, op), INTEGER(names.full->index),
              INTEGER(names.base->index), INTEGER(names.mangled->index),
              INTEGER(op->is_cooperative ? 2 : 1), INTEGER(kernel->registers), INTEGER(op->grid[0]),
              INTEGER(op->grid[1]), INTEGER(op->grid[2]), INTEGER(op->block[0]),
              INTEGER(op->block[1]), INTEGER(op->block[2]), INTEGER(kernel->static_shared_bytes),
              INTEGER(op->dynamic_shared_bytes), INTEGER(kernel->local_bytes), INTEGER(0),
              INTEGER(sqlite->kernel_count));
}

static struct gt_cell memory_of(enum gt_memory_kind kind) {
    bool is_known = kind >= GT_MEMORY_PAGEABLE && kind <= GT_MEMORY_MANAGED;
    return INTEGER(is_known ? kind - GT_MEMORY_PAGEABLE : 7);
}

static void add_copy(struct sqlite *sqlite, const struct gt_op *op) {
    struct gt_cell device = gt_sql_cell_if(op->direction == GT_COPY_DEVICE_TO_DEVICE,
                                           INTEGER(op->stream->context->device->number));
    GT_INSERT(sqlite->database, GT_NSYS_COPIES, OP_CELLS(sqlite, op), INTEGER(op->bytes),
              INTEGER(op->direction), memory_of(op->from_kind), memory_of(op->to_kind), device,
              device, INTEGER(1));
}

static struct gt_cell index_of(const struct gt_name *name) {
    return name ? INTEGER(name->index) : NONE;
}

/* Writes an operation that has no span, or a prefetch, to GTRACE_OTHER_OPERATIONS. nsys's tables
 * require a start and an end, and there is no table for prefetches among them. */
static void add_other_op(struct sqlite *sqlite, const struct gt_op *op) {
    static const char *const kinds[] = {
        [GT_OP_KERNEL] = "kernel",     [GT_OP_COPY] = "memcpy", [GT_OP_FILL] = "memset",
        [GT_OP_PREFETCH] = "prefetch", [GT_OP_GRAPH] = "graph",
    };
    const struct gt_source *source = gt_source_of_op(sqlite->sources, op);
    struct gt_kernel_names names = {0};
    if (op->kernel) {
        names = gt_dictionary_kernel(&sqlite->dictionary, op->kernel);
    }
    GT_INSERT(
        sqlite->database, GT_NSYS_OTHER_OPS, OP_CELLS(sqlite, op), TEXT(kinds[op->kind]),
        TEXT(gt_quality_word(op->quality)), index_of(names.full), index_of(names.base),
        index_of(names.mangled), gt_sql_cell_if(op->kind == GT_OP_COPY, INTEGER(op->direction)),
        gt_sql_cell_if(op->kind != GT_OP_KERNEL && op->kind != GT_OP_GRAPH, INTEGER(op->bytes)),
        gt_sql_cell_if(gt_op_is_inferred(op), INTEGER(op->inferred_ns)), INTEGER(gt_op_runs(op)),
        source ? INTEGER(source->id) : NONE);
}

static bool is_op_selected(const struct sqlite *sqlite, const struct gt_op *op) {
    return gt_op_has_span(op) ? is_selected(sqlite, op->start_ns, op->end_ns)
                              : is_selected(sqlite, op->call.start_ns, op->call.end_ns);
}

static int8_t classify_launch(void *sqlite, const struct gt_op *launch) {
    return is_op_selected(sqlite, launch) ? 1 : 0;
}

static void add_op(void *user, const struct gt_op *op) {
    struct sqlite *sqlite = user;
    if (op->quality == GT_IN_GRAPH && op->is_within_launch ? !op->launch_class
                                                           : !is_op_selected(sqlite, op)) {
        return;
    }
    if (!gt_op_has_span(op) || op->kind == GT_OP_PREFETCH) {
        add_other_op(sqlite, op);
    } else if (op->kind == GT_OP_KERNEL) {
        add_kernel(sqlite, op);
    } else if (op->kind == GT_OP_COPY) {
        add_copy(sqlite, op);
    } else if (op->kind == GT_OP_FILL) {
        GT_INSERT(sqlite->database, GT_NSYS_FILLS, OP_CELLS(sqlite, op), INTEGER(op->fill_value),
                  INTEGER(op->bytes), memory_of(op->to_kind));
    } else {
        struct gt_cell graph = number_of(&sqlite->graphs, op->graph_handle);
        GT_INSERT(sqlite->database, GT_NSYS_GRAPHS, OP_CELLS(sqlite, op), graph, graph);
    }
    if (op->kernel) {
        add_kernel_site(sqlite, op);
    }
}

static void add_sync(void *user, const struct gt_sync *sync) {
    struct sqlite *sqlite = user;
    if (!is_selected(sqlite, sync->call->start_ns, sync->call->end_ns)) {
        return;
    }
    const struct gt_context *context = sync->context;
    struct gt_cell event = sync->event ? number_of(&sqlite->events, sync->event) : INTEGER(NO_ID);
    GT_INSERT(sqlite->database, GT_NSYS_SYNCS, time_of(sqlite, sync->call->start_ns),
              time_of(sqlite, sync->call->end_ns),
              INTEGER(context ? context->device->number : NO_ID),
              INTEGER(context ? context->number : NO_ID), green_id_of(context),
              INTEGER(sync->stream ? sync->stream->number : NO_ID), INTEGER(sync->call->id),
              id_of(sqlite, NULL), INTEGER(sync->kind), event);
}

static struct gt_cell domain_of(const struct gt_domain *domain) {
    return INTEGER(*domain->name ? domain->index + 1 : 0);
}

/* Each kind of payload has its own column. Returns the cell for the column of `kind`. */
static struct gt_cell payload_of(const struct gt_range *range, enum gt_payload_kind kind) {
    if (range->payload_kind != kind) {
        return NONE;
    }
    struct gt_payload payload = gt_payload_of(range);
    return payload.kind == GT_REAL_NUMBER ? (struct gt_cell){GT_CELL_REAL, .real = payload.real}
                                          : INTEGER(payload.bits);
}

static void add_range(void *user, const struct gt_range *range) {
    static const enum gt_nsys_event_type types[] = {
        [GT_RANGE_PUSH_POP] = GT_NSYS_PUSH_POP,
        [GT_RANGE_START_END] = GT_NSYS_START_END,
        [GT_RANGE_MARKER] = GT_NSYS_MARK,
    };
    struct sqlite *sqlite = user;
    if (!is_selected(sqlite, range->start_ns, range->end_ns)) {
        return;
    }
    GT_INSERT(sqlite->database, GT_NSYS_NVTX, INTEGER(range->id), time_of(sqlite, range->start_ns),
              gt_sql_cell_if(range->style != GT_RANGE_MARKER, time_of(sqlite, range->end_ns)),
              INTEGER(types[range->style]),
              gt_sql_cell_if(range->style == GT_RANGE_START_END, INTEGER(range->id)),
              gt_sql_cell_if(range->category, INTEGER(range->category)),
              gt_sql_cell_if(range->color >= 0, INTEGER((uint64_t)range->color)), TEXT(range->text),
              id_of(sqlite, range->thread),
              gt_sql_cell_if(range->end_thread != range->thread, id_of(sqlite, range->end_thread)),
              domain_of(range->domain), payload_of(range, GT_PAYLOAD_UINT64),
              payload_of(range, GT_PAYLOAD_INT64), payload_of(range, GT_PAYLOAD_DOUBLE),
              payload_of(range, GT_PAYLOAD_UINT32), payload_of(range, GT_PAYLOAD_INT32),
              payload_of(range, GT_PAYLOAD_FLOAT));
}

/* Writes the name of a domain or category. The trace does not record when or by which thread it was
 * named, so the row is put at the start of the main thread. */
static void add_nvtx_name(struct sqlite *sqlite, enum gt_nsys_event_type type,
                          const struct gt_domain *domain, struct gt_cell category,
                          const char *name) {
    const struct gt_member *member = sqlite->member;
    sqlite->spare_rowid--;
    GT_INSERT(sqlite->database, GT_NSYS_NVTX, INTEGER(sqlite->spare_rowid),
              INTEGER(member->start_ns + sqlite->shift_ns), NONE, INTEGER(type), NONE, category,
              NONE, TEXT(name), INTEGER(gt_nsys_global_id(member->number, member->pid)), NONE,
              domain_of(domain), NONE, NONE, NONE, NONE, NONE, NONE);
}

static void end_trace(struct sqlite *sqlite, const struct gt_trace *trace) {
    for (size_t i = 0; i < trace->domain_count; i++) {
        if (*trace->domains[i]->name) {
            add_nvtx_name(sqlite, GT_NSYS_DOMAIN, trace->domains[i], NONE, trace->domains[i]->name);
        }
    }
    for (size_t i = 0; i < trace->category_count; i++) {
        const struct gt_category *category = &trace->categories[i];
        add_nvtx_name(sqlite, GT_NSYS_CATEGORY, category->domain, INTEGER(category->number),
                      category->name);
    }
    for (size_t i = 0; i < trace->open_call_count; i++) {
        const struct gt_call *call = &trace->open_calls[i];
        if (!is_selected(sqlite, call->start_ns, call->end_ns) ||
            !gt_filter_keeps_call(sqlite->filter, call)) {
            continue;
        }
        GT_INSERT(sqlite->database, GT_NSYS_OPEN_CALLS, time_of(sqlite, call->start_ns),
                  time_of(sqlite, call->end_ns), id_of(sqlite, call->thread), INTEGER(call->id),
                  name_of(sqlite, call));
        add_call_site(sqlite, call);
    }
}

static bool write_member(struct sqlite *sqlite, struct gt_nsys_targets *targets,
                         struct gt_export *export, struct gt_member *member,
                         struct gt_error *error) {
    const struct gt_visitor visitor = {.call = add_call,
                                       .op = add_op,
                                       .range = add_range,
                                       .sync = add_sync,
                                       .classify = classify_launch,
                                       .user = sqlite,
                                       .wants_places = true};
    sqlite->member = member;
    sqlite->kernel_count = sqlite->last_launch = 0;
    struct gt_trace *trace = gt_export_read(export, member, &visitor, error);
    if (trace) {
        end_trace(sqlite, trace);
        gt_nsys_add_targets(targets, trace);
    }
    bool ok = trace && gt_database_check(sqlite->database, error);
    gt_trace_free(trace);
    gt_dictionary_end_trace(&sqlite->dictionary);
    gt_idmap_clear(&sqlite->graphs, NULL);
    gt_idmap_clear(&sqlite->events, NULL);
    return ok;
}

static struct gt_cell text_or_none(const char *text) {
    return text ? TEXT(text) : NONE;
}

static void add_sources(struct sqlite *sqlite) {
    for (size_t i = 0; i < sqlite->sources->items.count; i++) {
        const struct gt_source *source = sqlite->sources->items.items[i];
        const struct gt_site *site = source->key.site ? source->key.site : &(struct gt_site){0};
        GT_INSERT(sqlite->database, GT_NSYS_SITES, INTEGER(source->id), text_or_none(site->text),
                  text_or_none(site->file), gt_sql_cell_if(site->line, INTEGER(site->line)),
                  text_or_none(site->function), text_or_none(source->key.torch_operator),
                  text_or_none(source->key.node), text_or_none(source->backward_text));
    }
}

static bool write_sqlite(struct gt_export *export, struct gt_error *error) {
    const struct gt_selection *selection = export->selection;
    struct sqlite sqlite = {
        .filter = export->filter,
        .database = gt_nsys_open(export->fd, export->path, selection),
        .selection = selection,
        .sources = &export->sources,
        .shift_ns = (uint64_t)selection->shift_ns +
                    (selection->counts_from_epoch ? export->job.origin_unix_ns : 0),
    };
    struct gt_nsys_targets targets = {.database = sqlite.database,
                                      .dictionary = &sqlite.dictionary};
    bool ok = gt_database_check(sqlite.database, error);
    for (size_t i = 0; ok && i < export->job.count; i++) {
        ok = write_member(&sqlite, &targets, export, &export->job.members[i], error);
    }
    gt_nsys_end_targets(&targets, &export->job);
    add_sources(&sqlite);
    for (size_t i = 0; ok && i < sqlite.dictionary.names.count; i++) {
        GT_INSERT(sqlite.database, GT_NSYS_STRINGS, INTEGER(i),
                  TEXT(sqlite.dictionary.names.items[i]->text));
    }
    ok = ok && gt_database_commit(sqlite.database, error);
    gt_database_close(sqlite.database);
    gt_dictionary_free(&sqlite.dictionary);
    return ok;
}

const struct gt_exporter gt_export_sqlite = {
    .name = "sqlite",
    .extension = ".sqlite",
    .summary = "a database in nsys's schema",
    .without_span =
        "such work is in the table GTRACE_OTHER_OPERATIONS, and in none of nsys's reports",
    .needs_file = true,
    .is_binary = true,
    .obeys_selection = true,
    .write = write_sqlite,
};
