#include "tools/live/figures.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/model/collective.h"
#include "tools/model/tensors.h"
#include "tools/query/stackless.h"
#include "tools/query/waits.h"

enum {
    MOST_GPUS = 256 /* further ones, which only a damaged trace has, count with the last */
};

/* What waits in the queue. An operation's is filled in field by field, which is faster than zeroing
 * it. */
struct item {
    enum item_type {
        CALL,
        OPERATION,
        WINDOW,
        MEMORY,
        COLLECTIVE,
    } type : 8;
    enum gt_activity_kind kind : 8;
    enum gt_work_class work_class : 4;
    enum gt_direction direction : 4;
    bool is_activity : 1; /* it has a part in the division of a GPU's time */
    bool is_counted : 1;  /* it is a wait, or an operation that counts in sums */
    bool is_estimate : 1, is_unfinished : 1, is_first : 1, has_failed : 1;
    bool is_copy : 1; /* it is a wait in the call of a copy */
    uint32_t thread;
    uint64_t start_ns, end_ns, call_start_ns, call_end_ns;
    struct gt_gpu_meter *gpu;
    const struct gt_stream *stream;
    const struct gt_name *name;
    const struct gt_site *site;
    struct gt_amount amount;
    union {
        uint64_t bytes;
        uint64_t copy_start_ns; /* of a synchronisation: that of the copy just before it, or 0 */
    };
};

/* As in the syncs report, a copy and the synchronisation that completes it on the same line are one
 * wait. Only the copy's operation shows whether it waited, and that comes later than the calls. */
struct gt_live_thread {
    uint64_t added_copy_ns;   /* the start of its latest call to queue work or wait, if a copy */
    uint64_t counted_copy_ns; /* the start of the latest copy that was counted as a wait */
    const struct gt_site *copy_site; /* of that copy */
};

static void count_item(void *user, const void *queued);
static void add_to_sums(void *user, const void *queued);

void gt_figures_begin(struct gt_figures *figures, const struct gt_member *member,
                      unsigned history_s) {
    figures->shown.member = member;
    figures->calendar.history_s = history_s;
    figures->queue = (struct gt_time_queue){
        .item_bytes = sizeof(struct item), .take = count_item, .user = figures};
    figures->endings = (struct gt_time_queue){
        .item_bytes = sizeof(struct item), .take = add_to_sums, .user = figures};
    figures->usages = (struct gt_usages){.member = member, .skips_pairs = true};
    figures->stackless = gt_stackless_new();
    gt_sites_begin_trace(&figures->sites, member);
    gt_rows_begin(&figures->waits, &figures->shown.waits, &figures->calendar);
}

void gt_figures_end_trace(struct gt_figures *figures) {
    if (figures->stackless) {
        gt_stackless_finish(figures->stackless, NULL, NULL);
        gt_usages_free(&figures->usages);
        gt_time_queue_free(&figures->queue);
        gt_time_queue_free(&figures->endings);
        gt_namer_end_trace(&figures->namer);
        gt_sites_begin_trace(&figures->sites, figures->shown.member);
        free(figures->was_launched);
        free(figures->threads);
        figures->stackless = NULL;
    }
}

void gt_figures_free(struct gt_figures *figures) {
    gt_figures_end_trace(figures);
    for (size_t i = 0; i < figures->shown.gpu_count; i++) {
        gt_gpu_meter_free((struct gt_gpu_meter *)figures->shown.gpus[i]);
    }
    free(figures->shown.gpus);
    free(figures->history.cells);
    gt_rows_free(&figures->waits);
    gt_sites_free(&figures->sites);
    gt_namer_free(&figures->namer);
    gt_names_free(&figures->texts);
}

const char *gt_figures_keep(struct gt_figures *figures, const char *text) {
    return text ? gt_names_add(&figures->texts, text)->text : NULL;
}

static struct gt_gpu_meter *meter_at(const struct gt_figures *figures, size_t index) {
    return (struct gt_gpu_meter *)figures->shown.gpus[index];
}

static struct gt_gpu_meter *add_gpu(struct gt_figures *figures, const struct gt_device *device) {
    struct gt_live_process *shown = &figures->shown;
    struct gt_gpu_meter *meter = gt_gpu_meter_new(&figures->calendar);
    meter->shown.ordinal = device->ordinal;
    meter->shown.number = device->number;
    meter->shown.name = gt_figures_keep(figures, device->name);
    meter->shown.uuid = gt_figures_keep(figures, device->uuid);
    meter->shown.capacity_bytes = device->properties->memory_bytes;
    shown->gpus = gt_reserve(shown->gpus, &figures->gpu_capacity, shown->gpu_count + 1,
                             sizeof(struct gt_live_gpu *));
    size_t at = shown->gpu_count++;
    for (; at && shown->gpus[at - 1]->ordinal > device->ordinal; at--) {
        shown->gpus[at] = shown->gpus[at - 1];
    }
    shown->gpus[at] = &meter->shown;
    return meter;
}

struct gt_gpu_meter *gt_figures_gpu(struct gt_figures *figures, const struct gt_device *device) {
    for (size_t i = 0; i < figures->shown.gpu_count; i++) {
        if (figures->shown.gpus[i]->number == device->number || i + 1 == MOST_GPUS) {
            return meter_at(figures, i);
        }
    }
    return add_gpu(figures, device);
}

static struct item *add(struct gt_figures *figures, uint64_t time_ns) {
    return gt_time_queue_add(&figures->queue, time_ns);
}

static struct gt_live_thread *thread_at(struct gt_figures *figures, size_t index) {
    if (index >= figures->thread_capacity) {
        figures->threads = gt_reserve(figures->threads, &figures->thread_capacity, index + 1,
                                      sizeof *figures->threads);
    }
    return &figures->threads[index];
}

/* `is_activity` is false for a wait that is added apart from its call. */
static void add_call(struct gt_figures *figures, const struct gt_call *call, struct item item) {
    item.type = CALL;
    item.thread = (uint32_t)call->thread->index;
    item.start_ns = item.call_start_ns = call->start_ns;
    item.end_ns = item.call_end_ns = call->end_ns;
    *add(figures, call->start_ns) = item;
}

void gt_figures_add_call(struct gt_figures *figures, const struct gt_call *call) {
    if (!figures->shown.from_ns) {
        figures->shown.from_ns = figures->usages.begin_ns =
            figures->lacks_start ? call->start_ns
                                 : gt_min(figures->shown.member->origin_ns, call->start_ns);
    }
    enum gt_call_kind of_call = call->function->kind;
    struct gt_live_thread *thread = thread_at(figures, call->thread->index);
    uint64_t copy_start_ns = of_call == GT_CALL_SYNC ? thread->added_copy_ns : 0;
    if (of_call == GT_CALL_COPY) {
        thread->added_copy_ns = call->start_ns;
    } else if (of_call == GT_CALL_LAUNCH || of_call == GT_CALL_GRAPH || of_call == GT_CALL_FILL ||
               of_call == GT_CALL_PREFETCH || gt_call_is_wait(call)) {
        thread->added_copy_ns = 0;
    }
    if (of_call == GT_CALL_LAUNCH && !call->result) {
        return;
    }
    enum gt_activity_kind kind = GT_ACTIVITY_LOAD_CALL;
    bool is_activity = !call->function->is_of_collectives && gt_activity_kind_of_call(call, &kind);
    bool is_wait = is_activity && gt_call_is_wait(call);
    bool has_failed = call->result && call->result->meaning != GT_MEANS_ANSWER;
    if (has_failed) {
        figures->shown.last_error = gt_figures_keep(figures, call->result->name);
    }
    if (is_activity || has_failed) {
        const struct gt_site *site =
            is_wait ? gt_sites_find(&figures->sites, call->place, NULL) : NULL;
        add_call(figures, call,
                 (struct item){.kind = kind,
                               .is_activity = is_activity,
                               .is_counted = is_wait,
                               .has_failed = has_failed,
                               .site = site,
                               .copy_start_ns = copy_start_ns});
    }
}

const struct gt_site *gt_figures_site(struct gt_figures *figures, const struct gt_op *op) {
    const struct gt_place *place = op->call.place;
    const struct gt_origin *origin = place->origin;
    bool is_python = origin && (origin->python || origin->forward || origin->backward);
    const struct gt_site *site =
        is_python || place->stack ? NULL : gt_stackless_guess(figures->stackless, op);
    site = site ? site : gt_sites_find(&figures->sites, place, op->kernel);
    if (!is_python && place->stack) {
        gt_stackless_add(figures->stackless, op, site, false);
    }
    return site;
}

static enum gt_work_class class_of(const struct gt_op *op) {
    bool is_kernel = op->kind == GT_OP_KERNEL;
    return op->is_communication || (is_kernel && op->kernel->is_collective) ? GT_CLASS_COLLECTIVE
           : is_kernel || op->kind == GT_OP_GRAPH                           ? GT_CLASS_KERNEL
           : op->kind == GT_OP_COPY                                         ? GT_CLASS_COPY
                                                                            : GT_CLASS_MEMSET;
}

static bool is_first_launch(struct gt_figures *figures, const struct gt_kernel *kernel) {
    if (kernel->index >= figures->kernel_capacity) {
        figures->was_launched = gt_reserve(figures->was_launched, &figures->kernel_capacity,
                                           kernel->index + 1, sizeof(bool));
    }
    bool is_first = !figures->was_launched[kernel->index];
    figures->was_launched[kernel->index] = true;
    return is_first && !figures->lacks_start;
}

/* A graph's launch has the part in the division of time, and its nodes count in the sums. Nodes
 * that have no times at all count only in the table of kernels, and have no site. Unfinished
 * work gets its part from gt_figures_add_running. */
void gt_figures_add_op(struct gt_figures *figures, const struct gt_op *op) {
    if (gt_op_is_wait(op, &figures->last_wait) && op->quality != GT_IN_GRAPH) {
        const struct gt_site *site = gt_sites_find(&figures->sites, op->call.place, op->kernel);
        add_call(
            figures, &op->call,
            (struct item){.is_counted = true, .is_copy = op->kind == GT_OP_COPY, .site = site});
    }
    bool is_activity =
        op->quality != GT_IN_GRAPH && op->quality != GT_UNFINISHED && !op->is_within_launch;
    uint64_t start_ns = gt_op_held_from_ns(op);
    uint64_t end_ns = gt_op_held_until_ns(op);
    const struct gt_site *site = gt_work_counts(op, NULL) ? gt_figures_site(figures, op) : NULL;
    struct item *item = add(figures, op->quality == GT_IN_GRAPH ? end_ns : start_ns);
    item->type = OPERATION;
    item->kind = gt_activity_kind_of_op(op);
    item->work_class = class_of(op);
    item->direction = op->direction;
    item->is_activity = is_activity;
    item->is_counted = !op->is_itemized && gt_op_runs(op);
    item->is_estimate = !gt_op_has_span(op);
    item->is_unfinished = op->quality == GT_UNFINISHED;
    item->is_first =
        is_activity && op->kind == GT_OP_KERNEL && is_first_launch(figures, op->kernel);
    item->thread = (uint32_t)op->call.thread->index;
    item->start_ns = start_ns;
    item->end_ns = end_ns;
    item->call_start_ns = op->call.start_ns;
    item->call_end_ns = op->call.end_ns;
    item->gpu = gt_figures_gpu(figures, op->stream->context->device);
    item->stream = op->stream;
    item->name = gt_namer_op(&figures->namer, op);
    item->site = site;
    item->amount = (struct gt_amount){gt_op_runs(op), gt_op_ns(op)};
    item->bytes = op->kind == GT_OP_COPY ? op->bytes * gt_op_runs(op) : 0;
}

void gt_figures_add_running(struct gt_figures *figures, const struct gt_op *op, uint64_t since_ns,
                            uint64_t until_ns) {
    struct gt_op timed = *op;
    timed.quality = GT_MEASURED;
    *add(figures, since_ns) =
        (struct item){.type = OPERATION,
                      .kind = gt_activity_kind_of_op(&timed),
                      .start_ns = since_ns,
                      .end_ns = until_ns,
                      .gpu = gt_figures_gpu(figures, op->stream->context->device)};
}

void gt_figures_add_memory(struct gt_figures *figures, const struct gt_memory_use *use) {
    if (use->pool == GT_POOL_DEVICE) {
        *add(figures, use->time_ns) = (struct item){.type = MEMORY,
                                                    .start_ns = use->time_ns,
                                                    .gpu = gt_figures_gpu(figures, use->device),
                                                    .bytes = use->bytes};
    } else if (use->pool == GT_POOL_PINNED) {
        figures->shown.pinned_bytes = use->bytes;
    } else {
        figures->shown.managed_bytes = use->bytes;
    }
}

void gt_figures_add_tensors(struct gt_figures *figures, const struct gt_tensors *tensors) {
    gt_figures_gpu(figures, tensors->device)->shown.total.tensor_bytes = tensors->peak.record.bytes;
}

void gt_figures_add_window(struct gt_figures *figures, bool opened, uint64_t time_ns) {
    *add(figures, time_ns) =
        (struct item){.type = WINDOW,
                      .kind = opened ? GT_ACTIVITY_WINDOW_OPENS : GT_ACTIVITY_WINDOW_CLOSES,
                      .start_ns = time_ns,
                      .end_ns = time_ns};
}

/* A collective that needed no work has no stream, and counts for the first GPU. */
void gt_figures_add_collective(struct gt_figures *figures, const struct gt_collective *collective) {
    struct gt_gpu_meter *gpu = collective->stream
                                   ? gt_figures_gpu(figures, collective->stream->context->device)
                               : figures->shown.gpu_count ? meter_at(figures, 0)
                                                          : NULL;
    uint64_t time_ns = gt_max(collective->call.end_ns, collective->start_ns);
    if (gpu &&
        (collective->state == GT_COLLECTIVE_QUEUED || collective->state == GT_COLLECTIVE_NO_WORK)) {
        *add(figures, time_ns) = (struct item){.type = COLLECTIVE,
                                               .start_ns = time_ns,
                                               .end_ns = time_ns,
                                               .gpu = gpu,
                                               .bytes = collective->bytes};
    }
}

static struct gt_entry entry_of(const struct gt_figures *figures, struct gt_amount amount,
                                uint64_t start_ns, uint64_t end_ns) {
    return (struct gt_entry){.amount = amount,
                             .is_in_totals = end_ns >= figures->calendar.counted_from_ns,
                             .spread = gt_spread_over(&figures->calendar, start_ns, end_ns)};
}

static struct gt_process_figures *cell_of(struct gt_figures *figures, uint64_t second) {
    return gt_history_cell(&figures->history, &figures->calendar, sizeof(struct gt_process_figures),
                           second);
}

static void add_process_figures(struct gt_process_figures *sum,
                                const struct gt_process_figures *figures) {
    if (sum && figures) {
        gt_amount_add(&sum->steps, figures->steps);
        gt_amount_add(&sum->waits, figures->waits);
        sum->errors += figures->errors;
        sum->in_steps_ns += figures->in_steps_ns;
        sum->weighted_steps += figures->weighted_steps;
        sum->longest_step_ns = gt_max(sum->longest_step_ns, figures->longest_step_ns);
    }
}

static void count_call(struct gt_figures *figures, const struct item *item) {
    struct gt_live_thread *thread = thread_at(figures, item->thread);
    bool completes_copy = item->copy_start_ns && item->copy_start_ns == thread->counted_copy_ns &&
                          item->site == thread->copy_site;
    if (item->is_copy) {
        thread->counted_copy_ns = item->start_ns;
        thread->copy_site = item->site;
    }
    struct gt_amount wait = {item->is_counted && !completes_copy,
                             item->is_counted ? item->end_ns - item->start_ns : 0};
    struct gt_entry entry = entry_of(figures, wait, item->start_ns, item->end_ns);
    if (item->is_counted) {
        gt_rows_add_site(&figures->waits, item->site, &entry);
    }
    add_process_figures(entry.is_in_totals ? &figures->shown.total : NULL,
                        &(struct gt_process_figures){.waits = wait, .errors = item->has_failed});
    for (struct gt_spread at = entry.spread; at.second <= at.last_s; at.second++) {
        add_process_figures(cell_of(figures, at.second),
                            &(struct gt_process_figures){
                                .waits = gt_amount_part(&at, wait),
                                .errors = gt_spread_part(&at, item->has_failed),
                            });
    }
}

static void count_work(struct gt_figures *figures, const struct item *item) {
    struct gt_entry entry = entry_of(figures, item->amount, item->start_ns, item->end_ns);
    entry.is_estimate = item->is_estimate;
    entry.is_unfinished = item->is_unfinished;
    gt_rows_add_named(&item->gpu->kernels, item->name, item->work_class, &entry);
    if (item->site) {
        gt_rows_add_site(&item->gpu->lines, item->site, &entry);
        gt_gpu_meter_add_work(item->gpu, item->work_class, item->direction, item->bytes, &entry);
    }
}

static void add_to_sums(void *user, const void *queued) {
    const struct item *item = queued;
    if (item->type == CALL) {
        count_call(user, item);
    } else {
        count_work(user, item);
    }
}

static void add_to_sums_in_time(struct gt_figures *figures, const struct item *item) {
    if (figures->sums_at_ends && item->end_ns >= figures->counting_until_ns) {
        *(struct item *)gt_time_queue_add(&figures->endings, item->end_ns) = *item;
    } else {
        add_to_sums(figures, item);
    }
}

static void add_to_usages(struct gt_figures *figures, const struct item *item, struct gt_gap *gap) {
    struct gt_activity *activity = &figures->activity;
    activity->kind = item->kind;
    activity->start_ns = item->start_ns;
    activity->end_ns = item->end_ns;
    activity->call_start_ns = item->call_start_ns;
    activity->call_end_ns = item->call_end_ns;
    activity->stream = item->stream;
    activity->thread = item->thread;
    activity->is_first = item->is_first;
    activity->is_inferred = item->is_estimate;
    gt_usages_add(&figures->usages, activity, gap);
}

/* A GPU's time begins with its process's. */
static struct gt_gpu_meter *started(const struct gt_figures *figures, struct gt_gpu_meter *gpu) {
    gpu->counted_ns = gt_max(gpu->counted_ns, figures->usages.begin_ns);
    return gpu;
}

static void count_operation(struct gt_figures *figures, const struct item *item) {
    struct gt_gpu_meter *gpu = started(figures, item->gpu);
    struct gt_gap gap;
    if (item->is_counted) {
        add_to_sums_in_time(figures, item);
    }
    if (item->is_activity) {
        add_to_usages(figures, item, &gap);
    }
    if (item->kind == GT_ACTIVITY_UNTIMED) {
        gpu->has_unseen_work |= item->is_activity;
    } else if (item->is_activity || !item->stream) {
        enum gt_use use = item->kind == GT_ACTIVITY_KERNEL       ? GT_USE_KERNELS
                          : item->kind == GT_ACTIVITY_COLLECTIVE ? GT_USE_COMMUNICATION
                                                                 : GT_USE_COPIES;
        if (figures->is_closed) {
            gt_gpu_meter_pass_time(gpu, item->start_ns, GT_USE_COUNT);
        }
        gt_gpu_meter_add_span(gpu, use, item->start_ns, item->end_ns,
                              item->is_activity ? &gap : NULL);
    }
}

static void pass_time(struct gt_figures *figures, struct gt_gpu_meter *gpu, uint64_t until_ns,
                      struct gt_blocking_call call) {
    enum gt_use use = figures->is_closed                                           ? GT_USE_COUNT
                      : gpu->has_unseen_work || figures->shown.mode == GT_MODE_OFF ? GT_USE_UNTIMED
                      : !gpu->has_had_work && !figures->lacks_start                ? GT_USE_STARTUP
                                                                                   : GT_USE_HOST;
    if (use == GT_USE_HOST) {
        gt_gpu_meter_pass_time(gpu, gt_min(call.start_ns, until_ns), use);
        gt_gpu_meter_pass_time(gpu, gt_min(call.end_ns, until_ns), call.use);
    }
    gt_gpu_meter_pass_time(gpu, until_ns, use);
}

/* If the first window opens late, nothing was recorded before it. */
static void count_window(struct gt_figures *figures, const struct item *item) {
    bool opens = item->kind == GT_ACTIVITY_WINDOW_OPENS;
    figures->is_closed |= opens;
    for (size_t i = 0; i < figures->shown.gpu_count; i++) {
        pass_time(figures, started(figures, meter_at(figures, i)), item->start_ns,
                  figures->newest_call);
    }
    add_to_usages(figures, item, NULL);
    figures->is_closed = !opens;
}

static void count_item(void *user, const void *queued) {
    struct gt_figures *figures = user;
    const struct item *item = queued;
    switch (item->type) {
    case OPERATION:
        count_operation(figures, item);
        break;
    case CALL:
        if (item->is_activity) {
            add_to_usages(figures, item, NULL);
            figures->newest_call =
                (struct gt_blocking_call){item->start_ns, item->end_ns, gt_use_of_call(item->kind)};
        }
        if (item->is_counted || item->has_failed) {
            add_to_sums_in_time(figures, item);
        }
        break;
    case WINDOW:
        count_window(figures, item);
        break;
    case MEMORY:
        gt_gpu_meter_note_levels(item->gpu, item->start_ns);
        item->gpu->shown.total.memory_bytes = item->bytes;
        gt_gpu_meter_note_levels(item->gpu, item->start_ns);
        break;
    case COLLECTIVE: {
        struct gt_entry entry = entry_of(figures, item->amount, item->start_ns, item->end_ns);
        gt_gpu_meter_add_collective(item->gpu, item->bytes, &entry);
    }
    }
}

void gt_figures_count(struct gt_figures *figures, uint64_t until_ns) {
    figures->counting_until_ns = until_ns;
    gt_time_queue_drain(&figures->queue, until_ns);
    gt_time_queue_drain(&figures->endings, until_ns);
}

void gt_figures_pass_time(struct gt_figures *figures, uint64_t until_ns,
                          const struct gt_call *open) {
    struct gt_blocking_call call = figures->newest_call;
    enum gt_activity_kind kind;
    if (open && open->start_ns < until_ns && gt_activity_kind_of_call(open, &kind)) {
        call = (struct gt_blocking_call){open->start_ns, until_ns, gt_use_of_call(kind)};
    }
    for (size_t i = 0; figures->shown.from_ns && i < figures->shown.gpu_count; i++) {
        pass_time(figures, started(figures, meter_at(figures, i)), until_ns, call);
        gt_gpu_meter_note_levels(meter_at(figures, i), until_ns);
    }
}

void gt_figures_add_step(struct gt_figures *figures, uint64_t start_ns, uint64_t end_ns) {
    struct gt_live_process *shown = &figures->shown;
    const struct gt_process_figures step = {.steps = {1, end_ns - start_ns}};
    bool is_in_totals = end_ns > figures->calendar.counted_from_ns;
    add_process_figures(is_in_totals ? &shown->total : NULL, &step);
    add_process_figures(cell_of(figures, gt_saturating_sub(end_ns, 1) / GT_SECOND_NS), &step);
    for (struct gt_spread spread = gt_spread_over(&figures->calendar, start_ns, end_ns);
         spread.second <= spread.last_s; spread.second++) {
        uint64_t part_ns = gt_spread_part(&spread, step.steps.ns);
        add_process_figures(
            cell_of(figures, spread.second),
            &(struct gt_process_figures){.in_steps_ns = part_ns,
                                         .weighted_steps = (double)part_ns * (double)step.steps.ns,
                                         .longest_step_ns = step.steps.ns});
    }
    shown->last_step_ns = step.steps.ns;
    shown->last_step_end_ns = end_ns;
    shown->last_step_host_ns = shown->gpu_count ? step.steps.ns : 0;
    for (size_t i = 0; i < shown->gpu_count; i++) {
        if (meter_at(figures, i)->has_had_work || meter_at(figures, i)->has_unseen_work) {
            shown->last_step_host_ns =
                gt_min(shown->last_step_host_ns,
                       gt_gpu_meter_host_ns(meter_at(figures, i), start_ns, end_ns));
        }
    }
}

struct gt_process_figures gt_live_process_recent(const struct gt_live_process *process,
                                                 unsigned ago_s, unsigned seconds) {
    const struct gt_figures *figures = (const struct gt_figures *)process;
    struct gt_process_figures sum = {0};
    for (uint64_t i = 0; i < gt_min(seconds, figures->calendar.history_s); i++) {
        add_process_figures(
            &sum, gt_history_shown(&figures->history, &figures->calendar, sizeof sum, ago_s + i));
    }
    return sum;
}

uint64_t gt_live_recent_since_ns(const struct gt_live_process *process, uint64_t since_ns,
                                 unsigned ago_s, unsigned seconds) {
    const struct gt_calendar *calendar = &((const struct gt_figures *)process)->calendar;
    uint64_t back_s = gt_min((uint64_t)ago_s + seconds, calendar->history_s);
    uint64_t start_ns = gt_saturating_sub(calendar->end_s, back_s) * GT_SECOND_NS;
    uint64_t end_ns = gt_saturating_sub(calendar->end_s, ago_s) * GT_SECOND_NS;
    return gt_saturating_sub(gt_min(end_ns, process->until_ns),
                             gt_max(start_ns, gt_max(since_ns, process->from_ns)));
}

uint64_t gt_live_recent_ns(const struct gt_live_process *process, unsigned ago_s,
                           unsigned seconds) {
    return gt_live_recent_since_ns(process, 0, ago_s, seconds);
}
