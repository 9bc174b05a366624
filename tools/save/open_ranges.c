#include "tools/save/open_ranges.h"

#include <stdlib.h>

#include "formats/util/hash.h"
#include "tools/base/alloc.h"

struct gt_saved_range {
    struct gt_record *start; /* NULL once it is written */
    uint64_t number;
    struct gt_saved_range *older, *newer;
};

/* Tells the reader how many ranges are left out, so that the others keep their ids. */
static void account_up_to(struct gt_saved_ranges *ranges, uint64_t number) {
    if (number > ranges->accounted) {
        gt_trace_writer_put(
            ranges->writer,
            &(struct gt_record){GT_REC_OMITTED, .omitted = {.ranges = number - ranges->accounted}});
    }
    ranges->accounted = number;
}

static void write_start(struct gt_saved_ranges *ranges, const struct gt_record *record,
                        uint64_t number) {
    account_up_to(ranges, number);
    gt_trace_writer_put(ranges->writer, record);
    ranges->accounted++;
}

static void stop_holding(struct gt_saved_ranges *ranges, struct gt_saved_range *range) {
    if (range->start) {
        *(range->older ? &range->older->newer : &ranges->oldest_held) = range->newer;
        *(range->newer ? &range->newer->older : &ranges->newest_held) = range->older;
        free(range->start);
        range->start = NULL;
    }
}

void gt_saved_ranges_flush(struct gt_saved_ranges *ranges) {
    for (struct gt_saved_range *range; (range = ranges->oldest_held); stop_holding(ranges, range)) {
        write_start(ranges, range->start, range->number);
    }
}

/* Returns the key that pairs the two ends of a range, as the model does. `deeper` is added to the
 * depth of a push or a pop. */
static uint64_t key_of(const struct gt_saved_ranges *ranges, const struct gt_rec_annotation *record,
                       uint64_t deeper) {
    if (record->kind == GT_ANNOTATION_START || record->kind == GT_ANNOTATION_END) {
        const struct gt_record *domain = gt_trace_writer_find(ranges->writer, record->domain);
        bool is_hip =
            domain && domain->type == GT_REC_DOMAIN && domain->domain.vendor == GT_VENDOR_HIP;
        return gt_hash_mix(gt_hash_mix(0, record->range), is_hip);
    }
    const struct gt_record *thread = gt_trace_writer_find(ranges->writer, record->thread);
    uint64_t tid = thread && thread->type == GT_REC_THREAD ? thread->thread.tid : record->thread;
    return gt_hash_mix(gt_hash_mix(gt_hash_mix(1, tid), record->domain), record->range + deeper);
}

/* Ends the range with this key. Returns whether there was one, and sets `*is_written` if its start
 * is in the part. */
static bool close_range(struct gt_saved_ranges *ranges, uint64_t key, bool *is_written) {
    struct gt_saved_range *range = gt_idmap_take(&ranges->open, key);
    bool was_open = range;
    if (range) {
        *is_written |= !range->start;
        stop_holding(ranges, range);
        free(range);
    }
    return was_open;
}

static void open_range(struct gt_saved_ranges *ranges, const struct gt_record *record, int place) {
    struct gt_saved_range *range = gt_alloc(sizeof *range);
    range->number = ranges->seen;
    gt_put(&ranges->open, key_of(ranges, &record->annotation, 0), range);
    if (place == 0) {
        write_start(ranges, record, range->number);
        return;
    }
    range->start = gt_record_copy(record);
    range->older = ranges->newest_held;
    *(range->older ? &range->older->newer : &ranges->oldest_held) = range;
    ranges->newest_held = range;
}

void gt_saved_ranges_add(struct gt_saved_ranges *ranges, const struct gt_record *record,
                         int place) {
    uint64_t kind = record->annotation.kind;
    bool is_nested = kind == GT_ANNOTATION_PUSH || kind == GT_ANNOTATION_POP;
    bool is_written = false;
    if (kind > GT_ANNOTATION_END) {
        return;
    }
    /* A push or a pop also ends the deeper ranges, whose pops are missing. */
    for (uint64_t deeper = 0;
         kind != GT_ANNOTATION_MARKER && (is_nested || !deeper) &&
         close_range(ranges, key_of(ranges, &record->annotation, deeper), &is_written);
         deeper++) {
    }
    if (kind == GT_ANNOTATION_POP || kind == GT_ANNOTATION_END) {
        if (is_written || place == 0) {
            gt_trace_writer_put(ranges->writer, record);
        }
        return;
    }
    if (kind == GT_ANNOTATION_MARKER && place == 0) {
        write_start(ranges, record, ranges->seen);
    } else if (kind != GT_ANNOTATION_MARKER && place <= 0) {
        open_range(ranges, record, place);
    }
    ranges->seen++;
}

void gt_saved_ranges_drop(struct gt_saved_ranges *ranges) {
    while (ranges->oldest_held) {
        stop_holding(ranges, ranges->oldest_held);
    }
    gt_idmap_clear(&ranges->open, free);
}

void gt_saved_ranges_end(struct gt_saved_ranges *ranges) {
    account_up_to(ranges, ranges->seen);
    gt_saved_ranges_drop(ranges);
}
