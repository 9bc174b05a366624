#include "tools/model/load/ranges.h"

#include <stdlib.h>

#include "formats/util/hash.h"
#include "tools/base/alloc.h"

struct gt_open_range {
    struct gt_range range;
    struct gt_thread_entry *thread;
    uint64_t depth;
    uint32_t hash; /* its part of the thread's `open_ranges_hash` */
    const char *outer_path;
    struct gt_open_range *below; /* the next range down in its push/pop stack */
    struct gt_open_range *older, *newer;
    char text[];
};

/* Gives the range each of the attributes that the record has, other than its text. */
static void take_attributes(struct gt_range *range, const struct gt_rec_annotation *record) {
    if (record->category) {
        range->category = record->category;
    }
    if (record->color_plus_1) {
        range->color = (int64_t)(uint32_t)(record->color_plus_1 - 1);
    }
    if (record->payload_kind && record->payload_kind <= GT_PAYLOAD_FLOAT) {
        range->payload_kind = record->payload_kind;
        range->payload = record->payload;
    }
}

static struct gt_open_range *begin(struct gt_ranges *ranges, const struct gt_rec_annotation *record,
                                   enum gt_range_style style, uint64_t time_ns) {
    struct gt_trace *trace = ranges->trace;
    struct gt_open_range *open = gt_alloc(sizeof *open + record->text.size + 1);
    gt_name_fill(open->text, record->text);
    open->thread = gt_definitions_thread(trace->definitions, record->thread);
    open->thread->open_ranges++;
    open->depth = record->range;
    open->range = (struct gt_range){
        .id = trace->member->first_range_id + trace->range_count++,
        .style = style,
        .never_ended = true,
        .start_ns = time_ns,
        .end_ns = time_ns,
        .thread = &open->thread->thread,
        .end_thread = &open->thread->thread,
        .domain = gt_definitions_domain(trace->definitions, record->domain),
        .text = open->text,
        .color = -1,
    };
    if (ranges->visitor->tells_ranges_apart) {
        open->hash = (uint32_t)gt_hash_mix(0, open->range.id);
    } else if (style == GT_RANGE_PUSH_POP) {
        open->hash = (uint32_t)gt_hash_memory(open->text, record->text.size);
    }
    open->thread->open_ranges_hash += open->hash;
    take_attributes(&open->range, record);
    if (ranges->visitor->range_begins) {
        ranges->visitor->range_begins(ranges->visitor->user, &open->range);
    }
    open->older = ranges->newest;
    if (open->older) {
        open->older->newer = open;
    }
    return ranges->newest = open;
}

static void end(struct gt_ranges *ranges, struct gt_open_range *open, uint64_t time_ns,
                bool never_ended) {
    open->range.end_ns = time_ns > open->range.start_ns ? time_ns : open->range.start_ns;
    open->range.never_ended = never_ended;
    ranges->trace->unended_ranges += never_ended;
    if (ranges->visitor->range) {
        ranges->visitor->range(ranges->visitor->user, &open->range);
    }
    open->thread->open_ranges--;
    open->thread->open_ranges_hash -= open->hash;
    if (open->range.style == GT_RANGE_PUSH_POP) {
        open->thread->path = --open->thread->pushed_ranges ? open->outer_path : NULL;
    }
    if (open->newer) {
        open->newer->older = open->older;
    } else {
        ranges->newest = open->older;
    }
    if (open->older) {
        open->older->newer = open->newer;
    }
    free(open);
}

/* Ends the range at its own pop or end, whose attributes replace those of its push or start. */
static void end_as(struct gt_ranges *ranges, struct gt_open_range *open,
                   const struct gt_rec_annotation *record, uint64_t time_ns) {
    char *text = record->text.size ? gt_alloc(record->text.size + 1) : NULL;
    if (text) {
        gt_name_fill(text, record->text);
        open->range.text = text;
    }
    take_attributes(&open->range, record);
    end(ranges, open, time_ns, false);
    free(text);
}

/* Handles a push or a pop, whose record holds the range's nesting depth. If some other range of the
 * thread and domain is still open at that depth or deeper, its pop is missing, so it is ended here
 * with `never_ended` set. */
static void push_or_pop(struct gt_ranges *ranges, const struct gt_rec_annotation *record,
                        uint64_t time_ns) {
    struct gt_definitions *definitions = ranges->trace->definitions;
    uint64_t thread_index = gt_definitions_thread(definitions, record->thread)->thread.index;
    uint64_t key = thread_index << 32 | gt_definitions_domain(definitions, record->domain)->index;
    struct gt_open_range *top = gt_idmap_take(&ranges->stacks, key);
    bool popped = false;
    while (top && top->depth >= record->range) {
        struct gt_open_range *below = top->below;
        popped = record->kind == GT_ANNOTATION_POP && top->depth == record->range;
        if (popped) {
            end_as(ranges, top, record, time_ns);
        } else {
            end(ranges, top, time_ns, true);
        }
        top = below;
    }
    if (record->kind == GT_ANNOTATION_PUSH) {
        struct gt_open_range *open = begin(ranges, record, GT_RANGE_PUSH_POP, time_ns);
        open->below = top;
        open->outer_path = open->thread->path;
        open->thread->pushed_ranges++;
        if (ranges->places) {
            open->thread->path = gt_places_path(ranges->places, open->outer_path, open->text);
            open->range.path = open->thread->path;
        }
        top = open;
    } else {
        ranges->trace->unmatched_ends += !popped;
    }
    if (top) {
        gt_put(&ranges->stacks, key, top);
    }
}

static void start_or_end(struct gt_ranges *ranges, const struct gt_rec_annotation *record,
                         uint64_t time_ns) {
    struct gt_definitions *definitions = ranges->trace->definitions;
    /* NVTX and ROCTx number their ranges separately, so the key includes the vendor. */
    uint64_t key = record->range << 1 |
                   (gt_definitions_domain(definitions, record->domain)->vendor == GT_VENDOR_HIP);
    struct gt_open_range *open = gt_idmap_take(&ranges->started, key);
    bool ends = record->kind == GT_ANNOTATION_END;
    ranges->trace->unmatched_ends += ends && !open;
    if (open && ends) {
        open->range.end_thread = &gt_definitions_thread(definitions, record->thread)->thread;
        end_as(ranges, open, record, time_ns);
    } else if (open) {
        end(ranges, open, time_ns, true);
    }
    if (!ends) {
        gt_put(&ranges->started, key, begin(ranges, record, GT_RANGE_START_END, time_ns));
    }
}

void gt_ranges_add(struct gt_ranges *ranges, const struct gt_rec_annotation *record,
                   uint64_t time_ns) {
    if (record->kind == GT_ANNOTATION_MARKER) {
        end(ranges, begin(ranges, record, GT_RANGE_MARKER, time_ns), time_ns, false);
    } else if (record->kind == GT_ANNOTATION_PUSH || record->kind == GT_ANNOTATION_POP) {
        push_or_pop(ranges, record, time_ns);
    } else if (record->kind == GT_ANNOTATION_START || record->kind == GT_ANNOTATION_END) {
        start_or_end(ranges, record, time_ns);
    }
}

void gt_ranges_end_all(struct gt_ranges *ranges, uint64_t time_ns, bool is_last) {
    for (struct gt_open_range *open = ranges->newest, *older; open; open = older) {
        older = open->older;
        end(ranges, open, time_ns, is_last);
    }
    gt_idmap_clear(&ranges->stacks, NULL);
    gt_idmap_clear(&ranges->started, NULL);
}
