#include "tools/save/write_part.h"

#include <stdlib.h>
#include <string.h>

#include "formats/trace/allocations.h"
#include "formats/util/hash.h"
#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/model/spans/clock.h"
#include "tools/save/open_ranges.h"

enum {
    /* The marks of a piece of work lie a little outside its span. */
    MARK_MARGIN_NS = 1000 * 1000
};

/* The last record of its kind before the period. */
struct held {
    struct gt_record *record; /* NULL if there is none, or it has been written */
    uint64_t order;
    bool has_later; /* one from after the period has been written */
};

struct copy {
    struct gt_trace_writer writer;
    const struct gt_part_selection *selection;
    const struct gt_part_identity *identity;
    int time_fields[GT_REC_LIMIT]; /* the index of `host_ns`, or -1 */
    bool follows_call[GT_REC_LIMIT];
    struct gt_saved_ranges ranges;
    struct gt_idmap held;
    size_t held_count;
    uint64_t next_order;
    struct gt_idmap narrowest_ns; /* for each clock, the width of its narrowest anchor plus 1 */
    struct gt_idmap allocations;
    struct gt_idmap
        graph_batches; /* kept batches of graph launches that have not ended, as a set */
    struct gt_idmap collective_calls; /* the calls of kept collectives, until they return */
    struct gt_idmap tensors;          /* the newest ids of totals and snapshots */
    struct gt_rec_call call;          /* the last CALL record */
    uint64_t now_ns;                  /* the latest time so far */
    bool has_begun;                   /* the live allocations have been written */
    uint64_t missing_frames;          /* those of a gap that may lie in the period */
    uint64_t calls;
};

bool gt_part_reaches_end(const struct gt_part_selection *selection) {
    const struct gt_trace *trace = selection->trace;
    return (selection->is_up_to_now || trace->last_ns < selection->end_ns) &&
           !trace->member->part.ends_early;
}

static int place_of(const struct copy *copy, uint64_t start_ns, uint64_t end_ns) {
    return start_ns >= copy->selection->end_ns ? 1 : end_ns < copy->selection->start_ns ? -1 : 0;
}

static int by_order(const void *a, const void *b) {
    return gt_compare((*(struct held *const *)a)->order, (*(struct held *const *)b)->order);
}

static void write_held(struct copy *copy) {
    struct held **list = gt_alloc(copy->held_count * sizeof(struct held *));
    size_t count = 0;
    size_t position = 0;
    for (struct held *held; (held = gt_next_item(&copy->held, &position));) {
        if (held->record) {
            list[count++] = held;
        }
    }
    qsort(list, count, sizeof(struct held *), by_order);
    for (size_t i = 0; i < count; i++) {
        gt_trace_writer_put(&copy->writer, list[i]->record);
        free(list[i]->record);
        list[i]->record = NULL;
    }
    copy->held_count = 0;
    free(list);
}

/* Writes the state that the next record depends on. */
static void catch_up(struct copy *copy) {
    if (copy->held_count) {
        write_held(copy);
    }
    gt_saved_ranges_flush(&copy->ranges);
}

/* Call it before each record that is not from before the period. */
static void begin(struct copy *copy) {
    if (copy->missing_frames) {
        gt_trace_writer_skip(&copy->writer, copy->missing_frames);
        copy->missing_frames = 0;
    }
    catch_up(copy);
    size_t position = 0;
    for (const struct gt_allocation *live;
         !copy->has_begun && (live = gt_next_item(&copy->allocations, &position));) {
        gt_trace_writer_put(&copy->writer,
                            &(struct gt_record){GT_REC_ALLOC, .alloc = live->record});
    }
    copy->has_begun = true;
}

/* Notes a record's time, and returns its place. */
static int reach(struct copy *copy, uint64_t start_ns, uint64_t end_ns) {
    int place = place_of(copy, start_ns, end_ns);
    copy->now_ns = gt_max(copy->now_ns, end_ns);
    if (place >= 0) {
        begin(copy);
    }
    return place;
}

static void put(struct copy *copy, const struct gt_record *record) {
    gt_trace_writer_put(&copy->writer, record);
}

static void put_call(struct copy *copy, const struct gt_record *record, bool is_kept) {
    const struct gt_rec_call *call = &record->call;
    int place = reach(copy, call->start_ns, gt_saturating_add(call->start_ns, call->duration_ns));
    if (place < 0 && !copy->calls) {
        copy->missing_frames = 0;
    }
    if (is_kept || place == 0) {
        catch_up(copy);
        put(copy, record);
        copy->calls++;
    }
}

static void put_driver_call(struct copy *copy, struct gt_record record) {
    const struct gt_kept_call *kept = gt_part_selection_find(copy->selection, record.call.id);
    copy->call = record.call;
    record.call.stack = kept && kept->lent_stack ? kept->lent_stack : record.call.stack;
    put_call(copy, &record, kept);
}

static void put_node_times(struct copy *copy, const struct gt_idmap *table, uint64_t call) {
    const struct gt_node_times *times = gt_idmap_get(table, call);
    for (size_t i = 0; times && i < times->count; i++) {
        struct gt_record record = {GT_REC_NODE_TIMES, .node_times = times->rows[i]};
        record.node_times.call = call;
        record.node_times.is_after = table == &copy->selection->samples_after;
        put(copy, &record);
    }
}

static void put_work(struct copy *copy, const struct gt_record *record) {
    uint64_t call = record->work.call;
    const struct gt_kept_call *kept = gt_part_selection_find(copy->selection, call);
    if (!kept) {
        return;
    }
    put(copy, record);
    if (kept->has_work) {
        put(copy,
            &(struct gt_record){
                GT_REC_SPAN,
                .span = {.call = call,
                         .quality = kept->quality,
                         .is_over = kept->is_over,
                         .start_ns = kept->start_ns,
                         .duration_plus_1 = kept->end_ns ? kept->end_ns - kept->start_ns + 1 : 0,
                         .inferred_ns = kept->inferred_ns,
                         .staging_ns = kept->staging_ns,
                         .staging_delay_ns = kept->staging_delay_ns,
                         .has_run_before = kept->has_run_before}});
        put_node_times(copy, &copy->selection->samples_before, call);
        put_node_times(copy, &copy->selection->samples_after, call);
    }
}

/* Updates the live allocations. Returns false for a record that only repeats one of them. */
static bool track_memory(struct copy *copy, const struct gt_record *record) {
    bool has_call = record->numbers[0] && record->numbers[0] == copy->call.id;
    if (record->type == GT_REC_ALLOC) {
        struct gt_rec_alloc alloc = record->alloc;
        const struct gt_allocation *known =
            gt_idmap_get(&copy->allocations, gt_allocation_key(alloc.kind, alloc.address));
        if (!has_call && known && known->record.bytes == alloc.bytes) {
            return false;
        }
        alloc.stack = has_call ? copy->call.stack : alloc.stack;
        alloc.origin = has_call ? copy->call.origin : alloc.origin;
        uint64_t made_ns = has_call ? copy->call.start_ns + copy->call.duration_ns : 0;
        gt_allocated(gt_allocations_add(&copy->allocations, &alloc, made_ns) ? copy : NULL);
    } else if (record->type == GT_REC_FREE) {
        gt_allocations_remove(&copy->allocations, &record->free,
                              has_call ? copy->call.start_ns : UINT64_MAX);
    } else {
        gt_allocations_end_context(&copy->allocations, record->life.definition);
    }
    return true;
}

/* What the period allocated must not seem to have leaked, so its later frees are kept. */
static void put_late_free(struct copy *copy, struct gt_record record) {
    const struct gt_allocation *freed =
        record.type == GT_REC_FREE
            ? gt_idmap_get(&copy->allocations,
                           gt_allocation_key(record.free.kind, record.free.address))
            : NULL;
    bool is_own = freed && freed->made_ns >= copy->selection->start_ns;
    size_t count = copy->allocations.count;
    track_memory(copy, &record);
    if (copy->allocations.count < count && (is_own || !freed)) {
        put(copy, &(struct gt_record){GT_REC_OMITTED, .omitted.until_ns = copy->selection->end_ns});
        record.numbers[0] = 0;
        put(copy, &record);
    }
}

/* A change from before the period is written only as a part of the live allocations. Threads'
 * records are not quite in order, so one may come after those, and it then loses its call. */
static void put_memory(struct copy *copy, const struct gt_record *record) {
    uint64_t call = record->numbers[0];
    bool is_kept = call && gt_part_selection_find(copy->selection, call);
    bool is_late = call == copy->call.id && call ? copy->call.start_ns >= copy->selection->end_ns
                                                 : copy->now_ns >= copy->selection->end_ns;
    if (is_kept) {
        begin(copy);
    }
    if (is_late && !is_kept) {
        if (record->type != GT_REC_ALLOC) {
            put_late_free(copy, *record);
        }
    } else if (track_memory(copy, record) && copy->has_begun) {
        struct gt_record change = *record;
        change.numbers[0] = is_kept ? call : 0;
        put(copy, &change);
    }
}

static struct held *held_for(struct copy *copy, uint64_t key) {
    return gt_item_for(&copy->held, key, sizeof(struct held));
}

static void hold(struct copy *copy, uint64_t key, const struct gt_record *record) {
    struct held *held = held_for(copy, key);
    copy->held_count += !held->record;
    free(held->record);
    held->record = gt_record_copy(record);
    held->order = copy->next_order++;
}

static bool is_first_later(struct copy *copy, uint64_t key) {
    struct held *held = held_for(copy, key);
    bool is_first = !held->has_later;
    held->has_later = true;
    return is_first;
}

/* Records of one kind have the same type, and refer first to the same definition. */
static uint64_t kind_of(const struct gt_record *record) {
    const struct gt_layout *layout = &gt_layouts[record->type];
    uint64_t key = gt_hash_mix(0, record->type);
    for (unsigned i = 0; i < layout->numbers; i++) {
        if (layout->codings[i] == GT_CODING_REF) {
            return gt_hash_mix(key, record->numbers[i]);
        }
    }
    return key;
}

/* Keeps the anchors around the part's work. The clock judges those by the narrowest so far, and
 * measures its drift between sharp ones (clock.h), so those are kept too. */
static void put_anchor(struct copy *copy, const struct gt_record *record) {
    const struct gt_rec_anchor *anchor = &record->anchor;
    uint64_t key = kind_of(record);
    uint64_t *narrowest_ns = gt_item_for(&copy->narrowest_ns, key, sizeof *narrowest_ns);
    uint64_t width_ns = gt_min(anchor->width_ns, GT_MAX_TIME_NS) + 1;
    bool is_narrowest = !*narrowest_ns || width_ns < *narrowest_ns;
    *narrowest_ns = is_narrowest ? width_ns : *narrowest_ns;
    bool is_early =
        anchor->host_ns < gt_saturating_sub(copy->selection->work_start_ns, MARK_MARGIN_NS);
    bool is_late = gt_saturating_sub(anchor->host_ns, width_ns + MARK_MARGIN_NS) >
                   copy->selection->work_end_ns;
    if (is_early && !is_narrowest) {
        hold(copy, key + (width_ns <= *narrowest_ns + GT_CLOCK_SHARP_SLACK_NS), record);
    } else if (!is_late || is_first_later(copy, key)) {
        if (copy->held_count) {
            write_held(copy);
        }
        put(copy, record);
    }
}

/* The first window record after the period ends the ranges that are still open. */
static void put_window(struct copy *copy, const struct gt_record *record) {
    int place = reach(copy, record->window.host_ns, record->window.host_ns);
    if (place < 0 && !copy->calls && !copy->has_begun) {
        hold(copy, kind_of(record), record);
    } else if (place <= 0 || (is_first_later(copy, kind_of(record)) && !record->window.opened)) {
        if (copy->held_count) {
            write_held(copy);
        }
        put(copy, record);
    }
    if (!record->window.opened) {
        gt_saved_ranges_drop(&copy->ranges);
    }
}

static void put_open_call(struct copy *copy, const struct gt_record *record) {
    const struct gt_trace *trace = copy->selection->trace;
    for (size_t i = 0; i < trace->open_call_count; i++) {
        const struct gt_call *call = &trace->open_calls[i];
        if (call->id == record->open_call.id && call->start_ns == record->open_call.start_ns &&
            (call->start_ns < copy->selection->end_ns || copy->selection->has_postmortem)) {
            reach(copy, call->start_ns, call->start_ns);
            catch_up(copy);
            put(copy, record);
            return;
        }
    }
}

static void put_collective(struct copy *copy, const struct gt_record *record) {
    const struct gt_rec_collective *collective = &record->collective;
    if (collective->graph_call
            ? gt_part_selection_find(copy->selection, collective->graph_call) != NULL
            : gt_idmap_get(&copy->selection->batches, collective->batch) != NULL) {
        reach(copy, collective->start_ns, collective->start_ns);
        catch_up(copy);
        put(copy, record);
        if (collective->graph_call) {
            gt_put(&copy->graph_batches, collective->batch, copy);
        } else {
            gt_put(&copy->collective_calls, collective->id, copy);
        }
    }
}

static void put_collective_call(struct copy *copy, const struct gt_record *record) {
    const struct gt_part_selection *selection = copy->selection;
    const uint64_t *last =
        gt_idmap_get(&selection->last_collective_calls, gt_thread_and_function(&record->call));
    put_call(copy, record,
             gt_idmap_take(&copy->collective_calls, record->call.id) ||
                 (selection->has_postmortem && last && *last == record->call.id));
}

static void put_by_schema(struct copy *copy, const struct gt_record *record) {
    int field = copy->time_fields[record->type];
    int place = field < 0 ? 0 : place_of(copy, record->numbers[field], record->numbers[field]);
    if (copy->follows_call[record->type]) {
        if (gt_part_selection_find(copy->selection, record->numbers[0])) {
            put(copy, record);
        }
    } else if (place < 0) {
        hold(copy, kind_of(record), record);
    } else if (place == 0) {
        if (copy->held_count) {
            write_held(copy);
        }
        put(copy, record);
    }
}

static void put_event(struct copy *copy, const struct gt_record *record) {
    switch (record->type) {
    case GT_REC_CALL:
        put_driver_call(copy, *record);
        break;
    case GT_REC_OPEN_CALL:
        put_open_call(copy, record);
        break;
    case GT_REC_WORK:
        put_work(copy, record);
        break;
    case GT_REC_ALLOC:
    case GT_REC_FREE:
        put_memory(copy, record);
        break;
    case GT_REC_LIFE:
        (gt_allocations_ends_context(record) ? put_memory : put_by_schema)(copy, record);
        break;
    case GT_REC_ANNOTATION:
        gt_saved_ranges_add(&copy->ranges, record,
                            reach(copy, record->annotation.host_ns, record->annotation.host_ns));
        break;
    case GT_REC_OMITTED:
        copy->ranges.seen += record->omitted.ranges;
        copy->now_ns = gt_max(copy->now_ns, record->omitted.until_ns);
        break;
    case GT_REC_WINDOW:
        put_window(copy, record);
        break;
    case GT_REC_ANCHOR:
    case GT_REC_STAMP_ANCHOR:
        put_anchor(copy, record);
        break;
    case GT_REC_COLLECTIVE:
        put_collective(copy, record);
        break;
    case GT_REC_COLLECTIVE_CALL:
        put_collective_call(copy, record);
        break;
    case GT_REC_BATCH_END:
        if (gt_idmap_take(&copy->graph_batches, record->batch_end.batch) ||
            gt_idmap_get(&copy->selection->batches, record->batch_end.batch)) {
            put(copy, record);
        }
        break;
    case GT_REC_SPAN:
    case GT_REC_NODE_TIMES:
        break; /* put_work writes them anew */
    default:
        put_by_schema(copy, record);
    }
}

/* Whether data frames from before the trace's first may have been of the period. */
static bool lacks_start(const struct gt_part_selection *selection) {
    return selection->trace->file.first_frame && (gt_part_selection_is_whole(selection) ||
                                                  selection->first_call_ns >= selection->start_ns);
}

static void put_part(struct copy *copy) {
    const struct gt_part_selection *selection = copy->selection;
    const struct gt_trace *trace = selection->trace;
    const struct gt_file_state *file = &trace->file;
    bool reaches_end = gt_part_reaches_end(selection);
    struct gt_rec_part part = {
        .start_ns = selection->start_ns,
        .end_ns = selection->end_ns == UINT64_MAX ? 0 : selection->end_ns,
        .ends_early = !reaches_end,
        .health = copy->identity->health,
        .stalled_ns = copy->identity->stalled_ns,
        .was_cut = reaches_end && file->cut,
        .lacked_buffers = reaches_end && file->buffers_missing,
        .losses = lacks_start(selection) ? file->losses : 0,
        .damaged_chunks = file->damaged_chunks,
    };
    put(copy, &(struct gt_record){GT_REC_PART, .part = part});
}

static void put_process(struct copy *copy, const struct gt_record *record) {
    struct gt_record process = *record;
    process.process.name_number = copy->identity->name_number;
    if (gt_trace_writer_define(&copy->writer, &process)) {
        put_part(copy);
        gt_trace_writer_use(&copy->writer, process.process.id);
    }
}

/* No record refers to the sums of tensors, and only the newest count. */
static void note_tensors(struct copy *copy, const struct gt_record *record) {
    uint64_t key = gt_hash_mix(gt_hash_mix(record->type, record->numbers[1]),
                               record->type == GT_REC_SNAPSHOT && record->snapshot.error);
    uint64_t *newest = gt_item_for(&copy->tensors, key, sizeof *newest);
    *newest = gt_max(*newest, record->numbers[0]);
}

static void put_tensors(struct copy *copy) {
    struct gt_idmap newest = {0};
    size_t position = 0;
    for (uint64_t *id; (id = gt_next_item(&copy->tensors, &position));) {
        gt_trace_writer_use(&copy->writer, *id);
        gt_put(&newest, *id, id);
    }
    const struct gt_idmap *all = &copy->writer.definitions;
    for (size_t i = 0; newest.count && i < all->capacity; i++) {
        const struct gt_record *record =
            all->slots[i].value ? gt_trace_writer_find(&copy->writer, all->slots[i].key) : NULL;
        if (record && record->type == GT_REC_HOLDER &&
            gt_idmap_get(&newest, record->holder.snapshot)) {
            gt_trace_writer_use(&copy->writer, record->holder.id);
        }
    }
    gt_idmap_clear(&newest, NULL);
}

static void put_definition(struct copy *copy, const struct gt_record *record) {
    enum gt_record_type type = record->type;
    if (!gt_trace_writer_define(&copy->writer, record)) {
        return;
    }
    if (gt_part_selection_is_whole(copy->selection) || gt_layouts[type].role == GT_ROLE_STANDING ||
        type == GT_REC_DEVICE || type == GT_REC_CONTEXT || type == GT_REC_COMMUNICATOR) {
        gt_trace_writer_use(&copy->writer, record->numbers[0]);
    } else if (type == GT_REC_TENSOR_TOTALS || type == GT_REC_SNAPSHOT) {
        note_tensors(copy, record);
    }
}

static void put_gap(struct copy *copy, uint64_t frames, bool is_first) {
    if (is_first ? lacks_start(copy->selection) : gt_part_selection_is_whole(copy->selection)) {
        gt_trace_writer_skip(&copy->writer, frames);
    } else if (!is_first && copy->now_ns < copy->selection->end_ns) {
        copy->missing_frames += frames;
    }
}

static void put_record(struct copy *copy, const struct gt_record *record, bool is_first) {
    enum gt_record_type type = record->type;
    if (type == GT_REC_DRAINED || type == GT_REC_RETIRE || type == GT_REC_PART) {
        return;
    }
    if (type == GT_REC_GAP) {
        put_gap(copy, record->gap.frames, is_first);
    } else if (type == GT_REC_PROCESS) {
        put_process(copy, record);
    } else if (gt_layouts[type].role != GT_ROLE_EVENT) {
        put_definition(copy, record);
    } else if (gt_part_selection_is_whole(copy->selection)) {
        copy->calls += type == GT_REC_CALL;
        put(copy, record);
    } else {
        put_event(copy, record);
    }
}

static void read_schema(struct copy *copy) {
    for (size_t type = 0; type < GT_REC_LIMIT; type++) {
        const struct gt_layout *layout = &gt_layouts[type];
        copy->follows_call[type] = layout->numbers && strcmp(layout->fields[0], "call") == 0;
        copy->time_fields[type] = -1;
        for (unsigned i = 0; i < layout->numbers; i++) {
            if (strcmp(layout->fields[i], "host_ns") == 0) {
                copy->time_fields[type] = (int)i;
            }
        }
    }
}

static struct gt_status status_of(const struct gt_part_selection *selection) {
    const struct gt_trace *trace = selection->trace;
    struct gt_status status = trace->file.status;
    status.alive_ns = trace->last_ns;
    if (trace->file.running || trace->last_ns >= selection->end_ns) {
        status.ending = GT_ENDING_SAVED;
        status.code = 0;
    }
    return status;
}

static void free_held(void *held) {
    free(((struct held *)held)->record);
    free(held);
}

uint64_t gt_part_write(FILE *file, struct gt_reader *reader,
                       const struct gt_part_selection *selection,
                       const struct gt_part_identity *identity) {
    struct copy copy = {
        .selection = selection, .identity = identity, .ranges.writer = &copy.writer};
    read_schema(&copy);
    gt_trace_writer_begin(&copy.writer, file, identity->first);
    bool is_first = true;
    for (const struct gt_record *record; !ferror(file) && (record = gt_reader_next(reader));) {
        put_record(&copy, record, is_first);
        is_first = false;
    }
    if (selection->trace->last_ns >= selection->start_ns) {
        begin(&copy);
    }
    put_tensors(&copy);
    gt_saved_ranges_end(&copy.ranges);
    gt_trace_writer_end(&copy.writer, status_of(selection));
    gt_idmap_clear(&copy.held, free_held);
    gt_idmap_clear(&copy.narrowest_ns, free);
    gt_idmap_clear(&copy.allocations, free);
    gt_idmap_clear(&copy.graph_batches, NULL);
    gt_idmap_clear(&copy.collective_calls, NULL);
    gt_idmap_clear(&copy.tensors, free);
    return copy.calls;
}
