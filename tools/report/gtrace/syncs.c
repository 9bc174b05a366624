/* The syncs report: the places where the host waited for the GPU, and how long the GPU then had no
 * work. The idle times are the gaps that `analyze` also uses (tools/query/usage.h). */
#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/base/alloc.h"
#include "tools/base/struct_map.h"
#include "tools/query/usage.h"
#include "tools/query/waits.h"
#include "tools/query/warmup.h"
#include "tools/report/report.h"

static const struct gt_column columns[] = {
    {"Wait", GT_COLUMN_TIME},     {"Count", GT_COLUMN_NUMBER},
    {"Max Wait", GT_COLUMN_TIME}, {"GPU Idle After", GT_COLUMN_TIME},
    {"Call", GT_COLUMN_TEXT},     {"Operator", GT_COLUMN_TEXT},
    {"Site", GT_COLUMN_TEXT},     {0},
};

struct row {
    struct {
        const struct gt_site *site;
        const char *torch_operator, *function;
    } key;
    uint64_t count, wait_ns, longest_ns, idle_ns;
    bool is_idle_estimated;
};

/* The waits that have returned since a GPU last began work. */
struct lull {
    struct row *row; /* that of the longest wait; NULL if there are none */
    uint64_t longest_ns;
    uint64_t start_ns, end_ns; /* of all the waits together, and of any work that they queued */
};

struct thread {
    const struct gt_device *device; /* that of its latest operation */
    uint64_t queued_ns;             /* the start of the latest call whose work has begun */
    /* Its latest wait, if that was a copy. */
    struct row *copy_row;
    uint64_t copy_start_ns, copy_ns;
    struct lull early; /* a wait that returned before its own work began */
};

struct syncs {
    struct gt_spill *spill;
    struct gt_sites sites;
    struct gt_names names;
    struct gt_struct_map rows;

    /* The state of the trace that is being read. */
    struct gt_time_order *time_order;
    struct gt_idmap by_place; /* a cache of `rows` */
    uint64_t last_wait;
    struct gt_warmup warmup;
    struct gt_usages usages;
    struct gt_idmap threads, lulls;
    const struct gt_device *last_device;
};

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    (void)naming;
    struct syncs *self = gt_alloc(sizeof *self);
    self->spill = spill;
    self->rows = (struct gt_struct_map)GT_STRUCT_MAP(struct row);
    return self;
}

static void destroy(void *state) {
    struct syncs *self = state;
    gt_time_order_free(self->time_order);
    gt_warmup_free(&self->warmup);
    gt_idmap_clear(&self->by_place, NULL);
    gt_struct_map_free(&self->rows);
    gt_names_free(&self->names);
    gt_sites_free(&self->sites);
    free(self);
}

static void begin_trace(void *state, const struct gt_member *member) {
    struct syncs *self = state;
    gt_sites_begin_trace(&self->sites, member);
    gt_idmap_clear(&self->by_place, NULL);
    self->time_order = gt_time_order_new(self->spill, NULL);
    self->last_wait = 0;
    gt_warmup_free(&self->warmup);
    self->warmup = (struct gt_warmup){0};
    self->last_device = NULL;
}

static struct row *row_of(struct syncs *self, const struct gt_call *call,
                          const struct gt_kernel *kernel) {
    uint64_t key = gt_hash_mix(gt_hash_mix((uintptr_t)call->place, (uintptr_t)call->function),
                               (uintptr_t)kernel);
    struct row *row = gt_idmap_get(&self->by_place, key);
    if (!row) {
        const struct gt_origin *origin = call->place->origin;
        const char *name = !origin                  ? NULL
                           : origin->torch_operator ? origin->torch_operator
                                                    : origin->node;
        const struct row wanted = {.key = {gt_sites_find(&self->sites, call->place, kernel),
                                           gt_names_add(&self->names, name ? name : "")->text,
                                           gt_names_add(&self->names, call->function->name)->text}};
        row = gt_struct_map_find_or_add(&self->rows, &wanted.key);
        gt_put(&self->by_place, key, row);
    }
    return row;
}

static void add_call(void *state, const struct gt_call *call) {
    struct syncs *self = state;
    if (gt_call_is_wait(call)) {
        gt_time_order_add_wait(self->time_order, call, NULL, row_of(self, call, NULL));
    } else if (call->function->kind == GT_CALL_LIFE) {
        gt_time_order_add_call(self->time_order, call); /* loading code counts as start-up */
    }
}

static void add_sync(void *state, const struct gt_sync *sync) {
    gt_time_order_add_sync(((struct syncs *)state)->time_order, sync);
}

/* A kernel that -k drops from another report still keeps the GPU busy. */
static void add_op(void *state, const struct gt_op *op, bool in_period, struct gt_filter *filter) {
    struct syncs *self = state;
    (void)filter;
    bool is_first = gt_warmup_add(&self->warmup, op);
    if (!in_period) {
        return;
    }
    gt_time_order_add_op(self->time_order, op, is_first);
    if (gt_op_is_wait(op, &self->last_wait)) {
        gt_time_order_add_wait(self->time_order, &op->call, op,
                               row_of(self, &op->call, op->kernel));
    }
}

static void add_window(void *state, bool opened, uint64_t time_ns) {
    gt_time_order_add_window(((struct syncs *)state)->time_order, opened, time_ns);
}

static struct lull *lull_of(struct syncs *self, const struct gt_device *device) {
    return gt_item_for(&self->lulls, device->number, sizeof(struct lull));
}

static void join(struct lull *lull, struct lull wait) {
    if (!lull->row) {
        *lull = wait;
    } else if (wait.longest_ns > lull->longest_ns) {
        lull->row = wait.row;
        lull->longest_ns = wait.longest_ns;
    }
    lull->end_ns = gt_max(lull->end_ns, wait.end_ns);
}

/* A copy and the synchronisation that completes it on the same line, as in .item(), are one wait.
 * It counts in the copy's row. */
static void end_wait(void *state, const struct gt_activity *wait,
                     const struct gt_overlap *overlap) {
    struct syncs *self = state;
    (void)overlap;
    if (wait->kind != GT_ACTIVITY_SYNC_CALL) {
        return;
    }
    struct thread *thread = gt_item_for(&self->threads, wait->thread, sizeof *thread);
    struct row *row = wait->owner;
    uint64_t ns = gt_activity_ns(wait);
    bool completes_copy = wait->function->kind == GT_CALL_SYNC && thread->copy_row &&
                          thread->copy_row->key.site == row->key.site &&
                          thread->queued_ns <= thread->copy_start_ns;
    uint64_t whole_ns = ns + (completes_copy ? thread->copy_ns : 0);
    row = completes_copy ? thread->copy_row : row;
    row->count += !completes_copy;
    row->wait_ns = gt_saturating_add(row->wait_ns, ns);
    row->longest_ns = gt_max(row->longest_ns, whole_ns);
    thread->copy_row = wait->function->kind == GT_CALL_COPY ? row : NULL;
    thread->copy_start_ns = wait->start_ns;
    thread->copy_ns = ns;

    const struct gt_device *device = wait->device     ? wait->device
                                     : thread->device ? thread->device
                                                      : self->last_device;
    const struct lull own = {row, whole_ns, wait->start_ns, wait->work_end_ns};
    bool has_work = wait->function->kind != GT_CALL_SYNC && wait->function->kind != GT_CALL_FREE;
    if (has_work && thread->queued_ns < wait->start_ns) {
        thread->early = own;
    } else if (device) {
        join(lull_of(self, device), own);
    }
}

/* Gives the idle time before `op` to the waits before it, if they left the GPU without work.
 * Start-up is no wait's fault, and is left out. */
static void end_lull(const struct gt_usages *usages, struct lull *lull,
                     const struct gt_activity *op, const struct gt_gap *gap) {
    struct row *row = lull->row;
    uint64_t ns = 0;
    if (op->call_start_ns < lull->start_ns) {
        lull->row = NULL;
        return;
    }
    if (!gt_activity_has_span(op) || gap->by_use[GT_USE_UNTIMED]) {
        uint64_t queued_ns =
            op->call_may_have_waited || op->is_first ? op->call_start_ns : op->call_end_ns;
        bool is_startup =
            op->start_ns <= usages->warm_ns && (usages->warms_up_slowly || op->is_first);
        ns = is_startup ? 0 : gt_saturating_sub(gt_min(op->start_ns, queued_ns), lull->end_ns);
    } else if (op->start_ns - gap->ns <= lull->end_ns) {
        ns = gt_saturating_sub(gt_min(gap->ns, gt_saturating_sub(op->start_ns, lull->start_ns)),
                               gap->by_use[GT_USE_STARTUP] + gap->by_use[GT_USE_QUEUED] +
                                   gap->tracing_ns);
    }
    row->is_idle_estimated |= op->is_inferred || gap->by_use[GT_USE_UNTIMED];
    row->idle_ns = gt_saturating_add(row->idle_ns, ns);
    /* Fetching a result right after a wait is part of that wait, and gives the GPU no real work. */
    bool fetches_result = op->direction == GT_COPY_DEVICE_TO_HOST &&
                          op->bytes < GT_SMALL_COPY_BYTES &&
                          op->call_start_ns < lull->end_ns + GT_LONG_GAP_NS;
    lull->row = fetches_result ? row : NULL;
    lull->end_ns = gt_max(lull->end_ns, op->end_ns);
}

static void start_activity(void *state, const struct gt_activity *activity) {
    struct syncs *self = state;
    struct gt_gap gap = {0};
    gt_usages_add(&self->usages, activity, &gap);
    /* A wait may end after its window has closed. */
    if (activity->kind == GT_ACTIVITY_WINDOW_CLOSES || activity->kind == GT_ACTIVITY_WINDOW_OPENS) {
        gt_idmap_clear(&self->lulls, free);
    }
    if (!activity->stream) {
        return;
    }
    struct thread *thread = gt_item_for(&self->threads, activity->thread, sizeof *thread);
    thread->device = self->last_device = activity->stream->context->device;
    thread->queued_ns = gt_max(thread->queued_ns, activity->call_start_ns);
    struct lull *lull = lull_of(self, thread->device);
    if (lull->row) {
        end_lull(&self->usages, lull, activity, &gap);
    }
    if (thread->early.row && thread->early.start_ns == activity->call_start_ns) {
        join(lull, thread->early);
        thread->early.row = NULL;
    }
}

static void end_trace(void *state, const struct gt_trace *trace) {
    struct syncs *self = state;
    bool has_startup = !trace->file.first_frame && !trace->member->part.start_ns;
    self->usages =
        (struct gt_usages){.warm_ns = has_startup ? gt_warmup_end(&self->warmup).time_ns : 0,
                           .warms_up_slowly = self->sites.is_python};
    gt_time_order_visit(
        self->time_order,
        &(struct gt_time_order_visitor){.start = start_activity, .end = end_wait, .user = self});
    gt_time_order_free(self->time_order);
    self->time_order = NULL;
    gt_usages_free(&self->usages);
    gt_idmap_clear(&self->threads, free);
    gt_idmap_clear(&self->lulls, free);
}

static int by_wait(const void *left, const void *right) {
    const struct row *a = *(struct row *const *)left;
    const struct row *b = *(struct row *const *)right;
    int order = gt_compare(b->wait_ns, a->wait_ns);
    order = order ? order : strcmp(a->key.site->text, b->key.site->text);
    order = order ? order : strcmp(a->key.torch_operator, b->key.torch_operator);
    return order ? order : strcmp(a->key.function, b->key.function);
}

static void print(void *state, struct gt_table *table) {
    struct syncs *self = state;
    gt_struct_map_sort(&self->rows, by_wait);
    gt_table_begin(table, columns);
    for (size_t i = 0; i < self->rows.count; i++) {
        const struct row *row = self->rows.items[i];
        if (!row->count) {
            continue;
        }
        gt_table_integer(table, row->wait_ns);
        gt_table_integer(table, row->count);
        gt_table_integer(table, row->longest_ns);
        gt_table_qualify(table, row->is_idle_estimated ? GT_ESTIMATE : GT_CERTAIN);
        gt_table_integer(table, row->idle_ns);
        gt_table_text(table, row->key.function);
        gt_table_text(table, row->key.torch_operator);
        gt_table_text(table, row->key.site->text);
        gt_table_advise(table, row->key.site->advice);
    }
    gt_table_end(table);
}

const struct gt_report gt_syncs_report = {
    .name = "syncs",
    .title = "Waits",
    .row = "line, operator and call in which the host waited for the GPU",
    .wants_places = true,
    .infers_spans = true,
    .create = create,
    .begin_trace = begin_trace,
    .call = add_call,
    .any_op = add_op,
    .sync = add_sync,
    .window = add_window,
    .end_trace = end_trace,
    .print = print,
    .destroy = destroy,
};
