#include "tools/query/step_events.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/util/hash.h"
#include "tools/base/numbers.h"
#include "tools/query/waits.h"

enum {
    RUN_BYTES = 4 << 20,
    MOST_SYMBOLS = 1 << 17,
    MOST_OPEN_RANGES = 32,
};

/* Returns the symbol with this key, or symbol 0 if it is new and there are `most` already. */
static struct gt_symbol *symbol_of(struct gt_step_events *events, uint64_t key, size_t most) {
    struct gt_symbol *symbol = gt_idmap_get(&events->by_key, key);
    if (!symbol && events->symbol_count < most) {
        events->symbols = gt_reserve(events->symbols, &events->symbol_capacity,
                                     events->symbol_count + 1, sizeof(struct gt_symbol *));
        symbol = events->symbols[events->symbol_count] = gt_alloc(sizeof *symbol);
        symbol->index = (uint32_t)events->symbol_count++;
        gt_put(&events->by_key, key, symbol);
    }
    return symbol ? symbol : events->symbols[0];
}

void gt_step_events_begin(struct gt_step_events *events, const char *range) {
    *events = (struct gt_step_events){.events.row_bytes = sizeof(struct gt_step_event),
                                      .sequence.row_bytes = sizeof(struct gt_sequence_item),
                                      .range = range,
                                      .spill.memory_bytes = (size_t)4 * RUN_BYTES};
    events->sorter = gt_sorter_new(&events->spill, sizeof(struct gt_step_event),
                                   RUN_BYTES / sizeof(struct gt_step_event));
    symbol_of(events, 0, 1);
}

static struct gt_step_event *add(struct gt_step_events *events, enum gt_step_event_kind kind,
                                 uint64_t start_ns, uint64_t end_ns) {
    struct gt_step_event *event =
        events->room ? events->room(events->user, start_ns) : gt_sorter_add(events->sorter);
    *event = (struct gt_step_event){
        .kind = (uint8_t)kind, .call_start_ns = start_ns, .call_end_ns = gt_max(start_ns, end_ns)};
    return event;
}

void gt_step_events_copy_symbols(struct gt_step_events *events, const struct gt_step_events *from) {
    for (size_t i = 1; i < from->symbol_count; i++) {
        const char *range = from->symbols[i]->range;
        struct gt_symbol *symbol = symbol_of(events, i, SIZE_MAX);
        *symbol = *from->symbols[i];
        symbol->range = range ? gt_copy_text(range, strlen(range)) : NULL;
    }
}

void gt_step_events_add(struct gt_step_events *events, const struct gt_step_event *event) {
    *(struct gt_step_event *)gt_sorter_add(events->sorter) = *event;
    events->launches += event->kind == GT_EVENT_LAUNCH || event->kind == GT_EVENT_COLLECTIVE;
}

void gt_step_events_add_call(struct gt_step_events *events, const struct gt_call *call) {
    enum gt_call_kind kind = call->function->kind;
    if (kind == GT_CALL_SYNC || kind == GT_CALL_ALLOC || kind == GT_CALL_FREE) {
        add(events, kind == GT_CALL_SYNC ? GT_EVENT_SYNC : GT_EVENT_ALLOC_OR_FREE, call->start_ns,
            call->end_ns)
            ->is_wait = gt_call_is_wait(call);
    }
}

/* An optimizer is known by its Python package or, without Python stacks, by its kernel's name. */
static bool is_optimizer(const struct gt_op *op) {
    const struct gt_origin *origin = op->call.place->origin;
    for (const struct gt_python_frame *frame = origin ? origin->python : NULL; frame;
         frame = frame->caller) {
        if (strstr(frame->code->file, "torch/optim/")) {
            return true;
        }
    }
    const char *name = op->kernel ? op->kernel->name : "";
    return strstr(name, "Adam") || strstr(name, "Sgd") || strstr(name, "SGD");
}

static unsigned traits_of(const struct gt_op *op) {
    if (op->kernel || op->kind == GT_OP_GRAPH) {
        return GT_IS_LAUNCH | (op->kernel ? 0 : GT_IS_GRAPH);
    }
    return gt_op_host_kind(op) == GT_MEMORY_UNKNOWN ? 0
           : gt_is_host_memory(op->from_kind)       ? GT_IS_UPLOAD
                                                    : GT_IS_DOWNLOAD;
}

static const struct gt_symbol *symbol_of_op(struct gt_step_events *events, const struct gt_op *op) {
    uint64_t what = op->kernel                ? (uintptr_t)op->kernel
                    : op->kind == GT_OP_GRAPH ? op->graph_handle
                                              : op->direction;
    uint64_t work = gt_hash_mix(gt_hash_mix(op->kind, what), op->stream->context->device->number);
    struct gt_symbol *symbol =
        symbol_of(events, gt_hash_mix(work, (uintptr_t)op->call.place->origin), MOST_SYMBOLS / 2);
    symbol = symbol->index ? symbol : symbol_of(events, gt_hash_mix(work, 0), MOST_SYMBOLS);
    if (symbol->index && !symbol->op.stream) {
        symbol->work = work;
        symbol->traits = traits_of(op) | (is_optimizer(op) ? GT_IS_OPTIMIZER : 0);
        symbol->op = *op;
    } else if (symbol->index && op->call.place->stack) {
        symbol->op.call.place = op->call.place;
    }
    symbol->count++;
    return symbol;
}

void gt_step_events_add_op(struct gt_step_events *events, const struct gt_op *op) {
    if (op->quality == GT_IN_GRAPH || op->is_within_launch) {
        return;
    }
    enum gt_step_event_kind kind = op->kernel && op->kernel->is_collective ? GT_EVENT_COLLECTIVE
                                   : op->kernel || op->kind == GT_OP_GRAPH ? GT_EVENT_LAUNCH
                                   : op->kind == GT_OP_COPY                ? GT_EVENT_COPY
                                                                           : GT_EVENT_FILL;
    struct gt_step_event *event = add(events, kind, op->call.start_ns, op->call.end_ns);
    event->symbol = symbol_of_op(events, op)->index;
    event->thread = (uint32_t)op->call.thread->index;
    event->stream = (uint32_t)op->stream->index;
    event->quality = (uint8_t)op->quality;
    event->is_wait = gt_op_is_wait(op, &events->last_wait);
    if (gt_op_is_on_timeline(op)) {
        event->start_ns = gt_op_held_from_ns(op);
        event->end_ns = gt_op_held_until_ns(op);
    }
    events->launches += kind <= GT_EVENT_COLLECTIVE;
}

/* Returns the length of a range's name without what differs between its instances: "step 12",
 * "ProfilerStep#12" and "step, seq = 12" all end after "step". */
static size_t stem_length(const char *text) {
    size_t whole = strstr(text, " = ") ? strcspn(text, ",") : strlen(text);
    size_t length = whole;
    if (!length || !strchr("0123456789])", text[length - 1])) {
        return whole;
    }
    while (length &&
           (isdigit((unsigned char)text[length - 1]) || strchr(" #_-:=/.[]()", text[length - 1]))) {
        length--;
    }
    return strcspn(text + length, "0123456789") < whole - length ? length : whole;
}

static bool has_word(const char *text, const char *word) {
    for (const char *at = text; (at = strcasestr(at, word)); at++) {
        if (!isalpha((unsigned char)at[strlen(word)]) &&
            (at == text || isupper((unsigned char)*at) || !isalpha((unsigned char)at[-1]))) {
            return true;
        }
    }
    return false;
}

/* `wanted` is NAME or NAME@DOMAIN. As in the tables, it may also be DOMAIN:NAME or :NAME. */
static bool is_named(const struct gt_range *range, size_t length, const char *wanted) {
    const char *domain = range->domain->name;
    size_t prefix = strlen(domain);
    if (strncmp(wanted, domain, prefix) == 0 && wanted[prefix] == ':' &&
        strncmp(wanted, range->text, length) != 0) {
        wanted += prefix + 1;
    }
    return strncmp(wanted, range->text, length) == 0 &&
           (!wanted[length] || (wanted[length] == '@' && strcmp(wanted + length + 1, domain) == 0));
}

void gt_step_events_add_range(struct gt_step_events *events, const struct gt_range *range) {
    size_t length = stem_length(range->text);
    bool is_chosen = events->range && (is_named(range, length, events->range) ||
                                       is_named(range, strlen(range->text), events->range));
    if (events->range ? !is_chosen : range->style == GT_RANGE_MARKER) {
        return;
    }
    uint64_t key = is_chosen ? 1 : gt_hash_mix_memory(range->domain->index, range->text, length);
    struct gt_symbol *symbol = symbol_of(events, key, is_chosen ? SIZE_MAX : MOST_SYMBOLS / 2);
    if (!symbol->index) {
        return;
    }
    if (!symbol->range) {
        const char *name = symbol->range = is_chosen
                                               ? gt_copy_text(events->range, strlen(events->range))
                                               : gt_copy_text(range->text, length);
        bool is_step =
            has_word(name, "step") || has_word(name, "iter") || has_word(name, "iteration");
        symbol->traits =
            GT_IS_RANGE | (is_chosen ? GT_IS_CHOSEN : 0) | (is_step ? GT_IS_CALLED_STEP : 0);
    }
    struct gt_step_event *event = add(events, GT_EVENT_RANGE, range->start_ns, range->end_ns);
    event->symbol = symbol->index;
    event->thread = (uint32_t)range->thread->index;
    event->quality = range->never_ended ? GT_UNFINISHED : GT_MEASURED;
}

void gt_step_events_add_opening(struct gt_step_events *events, uint64_t time_ns) {
    add(events, GT_EVENT_WINDOW_OPENS, time_ns, time_ns);
}

static int by_call(const void *left, const void *right) {
    const struct gt_step_event *a = left;
    const struct gt_step_event *b = right;
    int order = gt_compare(a->call_start_ns, b->call_start_ns);
    order = order ? order : a->kind - b->kind;
    order = order ? order : gt_compare(b->call_end_ns, a->call_end_ns);
    order = order ? order : gt_compare(a->symbol, b->symbol);
    return order ? order : gt_compare(a->start_ns, b->start_ns);
}

/* Operations were told apart by their whole Python stacks. But a step is the same whichever loop
 * calls it, so only the user's innermost line is kept. */
uint64_t gt_symbol_key(const struct gt_symbol *symbol, struct gt_sites *sites) {
    const struct gt_origin *origin = symbol->op.stream ? symbol->op.call.place->origin : NULL;
    if (!origin) {
        return symbol->index;
    }
    const struct gt_python_frame *stack = origin->forward ? origin->forward : origin->python;
    uint64_t key = gt_hash_mix(symbol->work, symbol->traits);
    key = gt_hash_mix(key, stack ? gt_sites_find_python(sites, stack)->index + 1 : 0);
    return gt_hash_mix(gt_hash_mix(key, (uintptr_t)origin->torch_operator),
                       (uintptr_t)origin->node);
}

/* Returns each symbol's replacement. */
static uint32_t *merge_symbols(struct gt_step_events *events, struct gt_sites *sites) {
    uint32_t *merged = gt_alloc(events->symbol_count * sizeof *merged);
    struct gt_idmap by_key = {0};
    for (uint32_t i = 1; i < events->symbol_count; i++) {
        uint64_t key = gt_symbol_key(events->symbols[i], sites);
        const struct gt_symbol *same = gt_idmap_get(&by_key, key);
        merged[i] = same ? same->index : i;
        gt_put(&by_key, key, events->symbols[merged[i]]);
    }
    gt_idmap_clear(&by_key, NULL);
    return merged;
}

/* A program that builds its graph anew in every step has a new handle each time. So if most graphs
 * are launched only once, those count as one. */
static void merge_lone_graphs(const struct gt_step_events *events, uint32_t *merged) {
    uint64_t lone = 0;
    uint64_t launches = 0;
    for (uint32_t i = 1; i < events->symbol_count; i++) {
        const struct gt_symbol *symbol = events->symbols[i];
        launches += symbol->traits & GT_IS_GRAPH ? symbol->count : 0;
        lone += symbol->traits & GT_IS_GRAPH && symbol->count == 1;
    }
    for (uint32_t i = 1, first = 0; 2 * lone > launches && i < events->symbol_count; i++) {
        if (events->symbols[i]->traits & GT_IS_GRAPH && events->symbols[i]->count == 1) {
            merged[i] = first = first ? first : i;
        }
    }
}

/* The ranges that are open at a point of the sequence, on any thread. */
struct open_ranges {
    struct open_range {
        struct gt_symbol *symbol;
        uint64_t end_ns;
    } items[MOST_OPEN_RANGES];
    size_t count;
    uint64_t ops; /* how many came before this point */
};

static void follow_ranges(struct open_ranges *open, const struct gt_step_event *event,
                          struct gt_symbol *symbol, bool is_seen) {
    bool is_op = event->kind != GT_EVENT_RANGE;
    size_t kept = 0;
    for (size_t i = 0; i < open->count; i++) {
        if (open->items[i].end_ns >= event->call_start_ns) {
            open->items[i].symbol->ops_inside += is_op;
            open->items[kept++] = open->items[i];
        }
    }
    open->count = kept;
    open->ops += is_op;
    if (!is_op && open->count < MOST_OPEN_RANGES) {
        open->items[open->count++] = (struct open_range){symbol, event->call_end_ns};
        symbol->ops_before_first = is_seen ? symbol->ops_before_first : open->ops;
        symbol->ops_before_last = open->ops;
    }
}

static void mark_enclosing(struct gt_step_events *events) {
    for (size_t i = 0; i < events->symbol_count; i++) {
        struct gt_symbol *symbol = events->symbols[i];
        if (symbol->range &&
            4 * symbol->ops_inside > 3 * (symbol->ops_before_last - symbol->ops_before_first)) {
            symbol->traits |= GT_IS_ENCLOSING;
        }
    }
}

void gt_step_events_sort(struct gt_step_events *events, struct gt_sites *sites) {
    uint32_t *merged = merge_symbols(events, sites);
    merge_lone_graphs(events, merged);
    bool *is_seen = gt_alloc(events->symbol_count * sizeof *is_seen);
    struct gt_idmap launched = {0};
    struct open_ranges open = {0};
    uint64_t done_ns = 0;
    uint64_t called_ns = 0;
    gt_sorter_sort(events->sorter, by_call, NULL, NULL);
    for (const struct gt_step_event *next; (next = gt_sorter_next(events->sorter));) {
        struct gt_step_event event = *next;
        event.symbol = event.symbol < events->symbol_count ? merged[event.symbol] : 0;
        struct gt_symbol *symbol = events->symbols[event.symbol];
        if (!is_seen[event.symbol] && symbol->traits & GT_IS_LAUNCH) {
            event.is_first = !gt_idmap_get(&launched, symbol->work);
            gt_put(&launched, symbol->work, symbol);
        }
        gt_spill_array_add(&events->events, &event);
        if (gt_step_event_has_symbol(&event)) {
            follow_ranges(&open, &event, symbol, is_seen[event.symbol]);
            is_seen[event.symbol] = true;
            uint64_t before_ns = done_ns ? done_ns : event.call_start_ns;
            done_ns = gt_max(done_ns, gt_max(event.call_start_ns, event.end_ns));
            const struct gt_sequence_item item = {
                .symbol = event.symbol,
                .thread = event.thread,
                .pace_ns = (uint32_t)gt_min(done_ns - before_ns, UINT32_MAX),
                .pause_ns = gt_min(event.call_start_ns - called_ns, INT32_MAX) & INT32_MAX,
                .is_first = event.is_first};
            gt_spill_array_add(&events->sequence, &item);
            called_ns = event.call_start_ns;
        }
    }
    mark_enclosing(events);
    gt_sorter_free(events->sorter);
    events->sorter = NULL;
    events->failure = events->spill.failure;
    gt_spill_free(&events->spill);
    gt_idmap_clear(&launched, NULL);
    free(is_seen);
    free(merged);
}

int gt_step_events_failure(const struct gt_step_events *events) {
    return events->failure                ? events->failure
           : events->events.spill.failure ? events->events.spill.failure
                                          : events->sequence.spill.failure;
}

void gt_step_events_free(struct gt_step_events *events) {
    for (size_t i = 0; i < events->symbol_count; i++) {
        free(events->symbols[i]->range);
        free(events->symbols[i]);
    }
    free(events->symbols);
    gt_idmap_clear(&events->by_key, NULL);
    if (events->sorter) {
        gt_sorter_free(events->sorter);
    }
    gt_spill_free(&events->spill);
    gt_spill_array_free(&events->events);
    gt_spill_array_free(&events->sequence);
}
