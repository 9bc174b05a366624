/* Collects what a process did, in the order of its calls, as the input for finding its steps.
 *
 * Operations and the starts of ranges also form a sequence of symbols. Two of them have the same
 * symbol if they look like the same place in the program: the same kernel, graph or kind of copy on
 * the same GPU from the same Python line, or a range of the same name. Shapes, streams and threads
 * are left out, because they may change from step to step. So are native stacks, which only some
 * launches have. */
#ifndef GT_TOOLS_QUERY_STEP_EVENTS_H
#define GT_TOOLS_QUERY_STEP_EVENTS_H

#include "tools/base/sorter.h"
#include "tools/base/spill_array.h"
#include "tools/symbols/sites.h"

/* Events that start together are in this order. */
enum gt_step_event_kind {
    GT_EVENT_WINDOW_OPENS,
    /* These have a symbol: */
    GT_EVENT_RANGE,
    GT_EVENT_LAUNCH,
    GT_EVENT_COLLECTIVE,
    GT_EVENT_COPY,
    GT_EVENT_FILL,
    /* Calls that queue no work: */
    GT_EVENT_SYNC,
    GT_EVENT_ALLOC_OR_FREE,
};

struct gt_step_event {
    uint64_t call_start_ns, call_end_ns; /* for a range, its own start and end */
    /* An operation's span or inferred span, with its staging; both 0 if it has neither. */
    uint64_t start_ns, end_ns;
    uint32_t symbol, thread, stream;
    uint8_t kind, quality;
    bool is_wait;
    bool is_first; /* the first launch of its kernel or graph */
};

static inline bool gt_step_event_has_symbol(const struct gt_step_event *event) {
    return event->kind >= GT_EVENT_RANGE && event->kind <= GT_EVENT_FILL;
}

/* What a symbol stands for. */
enum gt_symbol_trait {
    GT_IS_LAUNCH = 1,
    GT_IS_GRAPH = 2,
    GT_IS_UPLOAD = 4,
    GT_IS_DOWNLOAD = 8,
    GT_IS_RANGE = 16,
    GT_IS_CALLED_STEP = 32, /* a range with "step" or "iteration" in its name */
    GT_IS_OPTIMIZER = 64,
    GT_IS_CHOSEN = 128, /* the range that the user named */
    GT_IS_ENCLOSING =
        256, /* a range that holds most of the operations from its first instance on */
};

struct gt_symbol {
    uint32_t index;
    uint64_t work; /* identifies the kernel, the graph or the kind of copy, and the GPU */
    unsigned traits;
    uint64_t count;  /* of its operations */
    struct gt_op op; /* an example, with a stack if any had one; zeroed for a range */
    char *range;     /* NULL unless it is a range */
    /* For a range: how many operations were inside it, before its first instance, and before its
     * last. */
    uint64_t ops_inside, ops_before_first, ops_before_last;
};

/* An item of the sequence. The durations are capped. */
struct gt_sequence_item {
    uint32_t symbol, thread;
    uint32_t pace_ns;       /* how much later the host and the GPU were both done with it */
    uint32_t pause_ns : 31; /* the time since the call of the item before */
    bool is_first : 1;
};

struct gt_step_events {
    /* These are complete after gt_step_events_sort. Symbol 0 stands for all that did not fit. */
    struct gt_spill_array events;   /* of gt_step_event */
    struct gt_spill_array sequence; /* of gt_sequence_item */
    struct gt_symbol **symbols;
    size_t symbol_count;
    uint64_t launches;

    /* If set, this gives the room for each event, and `events` keeps only the symbols. */
    struct gt_step_event *(*room)(void *user, uint64_t call_start_ns);
    void *user;

    /* Private: */
    const char *range;
    struct gt_spill spill;
    struct gt_sorter *sorter;
    struct gt_idmap by_key;
    size_t symbol_capacity;
    uint64_t last_wait;
    int failure;
};

/* `range` is the name that makes a range GT_IS_CHOSEN, or NULL. `*events` must not be moved. */
void gt_step_events_begin(struct gt_step_events *events, const char *range);
void gt_step_events_add_call(struct gt_step_events *events, const struct gt_call *call);
void gt_step_events_add_op(struct gt_step_events *events, const struct gt_op *op);
void gt_step_events_add_range(struct gt_step_events *events, const struct gt_range *range);
void gt_step_events_add_opening(struct gt_step_events *events, uint64_t time_ns);

/* These two fill an empty gt_step_events with the symbols of another, and with its events. */
void gt_step_events_copy_symbols(struct gt_step_events *events, const struct gt_step_events *from);
void gt_step_events_add(struct gt_step_events *events, const struct gt_step_event *event);

/* Returns a number that is equal for the symbols that count as one. */
uint64_t gt_symbol_key(const struct gt_symbol *symbol, struct gt_sites *sites);

/* Call this once, after the whole trace has been read. */
void gt_step_events_sort(struct gt_step_events *events, struct gt_sites *sites);

/* Returns the errno with which a temporary file failed, or 0. */
int gt_step_events_failure(const struct gt_step_events *events);

void gt_step_events_free(struct gt_step_events *events);

#endif
