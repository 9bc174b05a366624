#include "tools/model/spans/definitions.h"

#include <stdlib.h>
#include <string.h>

#include "formats/trace/varint.h"
#include "formats/util/demangle.h"
#include "tools/base/alloc.h"
#include "tools/base/struct_map.h"
#include "tools/model/grown.h"
#include "tools/model/spans/operation.h"

struct entry {
    union {
        struct gt_function function;
        struct gt_result result;
        struct gt_thread_entry thread;
        struct {
            struct gt_device device;
            struct gt_rec_device *properties;
        };
        struct gt_domain domain;
        struct gt_rec_calibration calibration;
        struct gt_context_entry context;
        struct gt_stream_entry stream;
        struct gt_kernel kernel;
        struct gt_plan plan;
        struct gt_metric metric;
        struct gt_communicator communicator;
    };
    enum gt_record_type type;
    bool stand_in;
    size_t index;
    char *texts[GT_MAX_TEXTS];
    uint64_t segment; /* the latest that is known to use it */
    struct entry *older, *next_unused;
};

enum {
    RECENT_ENTRIES = 256,
    FEWEST_TO_RECYCLE = 512,
    KEPT_SEGMENTS = 3,
};

/* The place of a graph's node, in the launches from one place. */
struct node_place {
    struct {
        const struct gt_place *made, *launched;
    } key;
    struct gt_place place;
};

struct gt_definitions {
    struct recent {
        uint64_t id;
        struct entry *entry;
    } recent[RECENT_ENTRIES]; /* a direct-mapped cache in front of `entries`, by id */
    struct gt_member *member;
    struct gt_idmap entries[GT_REC_LIMIT];
    /* The newest thread with each tid, and the further ids of threads. See join_thread. */
    struct gt_idmap threads_by_tid, thread_aliases;
    struct gt_idmap node_ops;
    struct gt_struct_map node_places;
    size_t made[GT_REC_LIMIT];
    /* The head of a list of all entries. It includes stand-ins that have been replaced, because
     * pointers to them may still be in use. */
    struct entry *newest;
    uint64_t segment;
    struct gt_idmap unused; /* lists of recycled entries; see unused_key */
};

struct gt_definitions *gt_definitions_new(struct gt_member *member) {
    struct gt_definitions *definitions = gt_alloc(sizeof *definitions);
    definitions->member = member;
    definitions->node_places = (struct gt_struct_map)GT_STRUCT_MAP(struct node_place);
    return definitions;
}

void gt_definitions_free(struct gt_definitions *definitions) {
    while (definitions->newest) {
        struct entry *entry = definitions->newest;
        definitions->newest = entry->older;
        if (entry->type == GT_REC_CONTEXT) {
            gt_clock_free(&entry->context.events.clock);
            gt_clock_free(&entry->context.stamps.clock);
        } else if (entry->type == GT_REC_PLAN) {
            free(entry->plan.nodes);
        } else if (entry->type == GT_REC_DEVICE) {
            free(entry->properties);
        }
        for (size_t i = 0; i < GT_MAX_TEXTS; i++) {
            free(entry->texts[i]);
        }
        free(entry);
    }
    for (size_t type = 0; type < GT_REC_LIMIT; type++) {
        gt_idmap_clear(&definitions->entries[type], NULL);
    }
    gt_idmap_clear(&definitions->threads_by_tid, NULL);
    gt_idmap_clear(&definitions->thread_aliases, NULL);
    gt_idmap_clear(&definitions->node_ops, free);
    gt_idmap_clear(&definitions->unused, NULL);
    gt_struct_map_free(&definitions->node_places);
    free(definitions);
}

static struct entry *find(struct gt_definitions *definitions, enum gt_record_type type,
                          uint64_t id);

void gt_name_fill(char *name, struct gt_text text) {
    for (size_t i = 0; i < text.size; i++) {
        name[i] = (char)(text.data[i] ? text.data[i] : '?');
    }
}

/* Copies `text` to the entry's `texts[slot]`, freeing what was there, and returns the copy. A
 * stand-in gets "(unknown)" instead of `text`. */
static char *keep_text(struct entry *entry, unsigned slot, struct gt_text text) {
    static const char unknown[] = "(unknown)";
    if (entry->stand_in) {
        text = gt_text_of(unknown);
    }
    char *copy = gt_alloc(text.size + 1);
    gt_name_fill(copy, text);
    free(entry->texts[slot]);
    return entry->texts[slot] = copy;
}

static unsigned at_most(uint64_t value, unsigned last, unsigned otherwise) {
    return value <= last ? (unsigned)value : otherwise;
}

static enum gt_vendor vendor_of(uint64_t field) {
    return field == GT_VENDOR_HIP ? GT_VENDOR_HIP : GT_VENDOR_CUDA;
}

static void fill_kernel(struct entry *entry, const struct gt_rec_kernel *record) {
    entry->kernel = (struct gt_kernel){
        .index = entry->index,
        .name = keep_text(entry, 0, record->name),
        .registers = record->registers,
        .static_shared_bytes = record->static_shared_bytes,
        .local_bytes = record->local_bytes,
        .carveout_plus_1 = record->carveout_plus_1,
        .cache_config_plus_1 = record->cache_config_plus_1,
        .most_blocks = record->most_blocks,
        .cluster_blocks = record->cluster_blocks,
        .target = record->target.size ? keep_text(entry, 1, record->target) : NULL,
    };
    entry->kernel.is_collective = gt_is_collective(entry->kernel.name);
}

static void fill_device(struct gt_definitions *definitions, struct entry *entry,
                        const struct gt_rec_device *record) {
    struct gt_rec_device *kept = entry->properties = gt_alloc(sizeof *kept);
    *kept = *record;
    kept->name = gt_text_of(keep_text(entry, 0, record->name));
    kept->uuid = gt_text_of(keep_text(entry, 1, record->uuid));
    kept->bus_id = gt_text_of(keep_text(entry, 2, record->bus_id));
    entry->device = (struct gt_device){
        .ordinal = record->ordinal,
        .name = entry->texts[0],
        .uuid = entry->texts[1],
        .vendor = vendor_of(record->vendor),
        .number = gt_member_add_gpu(definitions->member, kept),
        .properties = kept,
    };
}

static void fill_communicator(const struct gt_definitions *definitions, struct entry *entry,
                              const struct gt_rec_communicator *record) {
    bool is_sound = record->rank < record->ranks && record->ranks <= INT32_MAX;
    entry->communicator = (struct gt_communicator){
        .index = entry->index,
        .identity = is_sound ? gt_shared_identity(definitions->member->job, record) : 0,
        .ranks = is_sound ? (uint32_t)record->ranks : 1,
        .rank = is_sound ? (uint32_t)record->rank : 0,
        .vendor = vendor_of(record->vendor),
        .version = (uint32_t)record->version,
    };
}

/* Fills an entry from its record. A stand-in may be filled a second time when its real definition
 * arrives, so this must not touch the state that is kept in the entries of threads, contexts and
 * streams. */
static void fill(struct gt_definitions *definitions, struct entry *entry,
                 const struct gt_record *record) {
    size_t index = entry->index;
    switch (entry->type) {
    case GT_REC_FUNCTION:
        entry->function = (struct gt_function){
            .index = index,
            .name = keep_text(entry, 0, record->function.name),
            .kind = at_most(record->function.kind, GT_CALL_LIFE, GT_CALL_OTHER),
            .vendor = vendor_of(record->function.vendor),
            .is_of_collectives = record->function.layer == GT_LAYER_COLLECTIVES,
        };
        break;
    case GT_REC_RESULT:
        entry->result = (struct gt_result){
            .code = record->result.code,
            .meaning = at_most(record->result.meaning, GT_MEANS_FAULT, GT_MEANS_ERROR),
            .name = keep_text(entry, 0, record->result.name),
        };
        break;
    case GT_REC_THREAD:
        entry->thread.thread = (struct gt_thread){
            .tid = record->thread.tid,
            .name = keep_text(entry, 0, record->thread.name),
            .pid = definitions->member->number,
            .index = index,
        };
        if (!entry->stand_in) {
            gt_put(&definitions->threads_by_tid, record->thread.tid, entry);
        }
        break;
    case GT_REC_DEVICE:
        fill_device(definitions, entry, &record->device);
        break;
    case GT_REC_DOMAIN:
        entry->domain = (struct gt_domain){
            .index = index,
            .name = keep_text(entry, 0, record->domain.name),
            .vendor = vendor_of(record->domain.vendor),
        };
        break;
    case GT_REC_CALIBRATION:
        entry->calibration = record->calibration;
        break;
    case GT_REC_CONTEXT:
        entry->context.context = (struct gt_context){
            .number = record->context.number,
            .kind = at_most(record->context.kind, GT_CONTEXT_GREEN, GT_CONTEXT_CREATED),
            .device = &find(definitions, GT_REC_DEVICE, record->context.device)->device,
        };
        entry->context.events.constants = gt_constants_of(
            &find(definitions, GT_REC_CALIBRATION, record->context.calibration)->calibration,
            entry->context.context.device->vendor);
        entry->context.stamps.constants = gt_stamp_constants_of(
            &find(definitions, GT_REC_CALIBRATION, record->context.calibration)->calibration,
            &entry->context.events.constants);
        entry->context.context.event_ns = (uint64_t)entry->context.events.constants.busy_ns;
        entry->context.events.clock.usual_width_ns =
            (uint64_t)entry->context.events.constants.anchor_width_ns;
        break;
    case GT_REC_STREAM:
        entry->stream.context = gt_definitions_context(definitions, record->stream.context);
        entry->stream.stream = (struct gt_stream){
            .number = record->stream.number,
            .context = &entry->stream.context->context,
            .kind = at_most(record->stream.kind, GT_STREAM_NON_BLOCKING, GT_STREAM_BLOCKING),
            .priority = (int64_t)gt_unzigzag(record->stream.priority),
            .index = index,
        };
        break;
    case GT_REC_PLAN:
        gt_plan_define(&entry->plan, &record->plan);
        break;
    case GT_REC_METRIC:
        entry->metric = (struct gt_metric){
            .name = keep_text(entry, 0, record->metric.name),
            .unit = keep_text(entry, 1, record->metric.unit),
            .wish = at_most(record->metric.wish, GT_METRIC_BY_NAME, GT_METRIC_BY_NAME),
        };
        entry->metric.figure = gt_figure_of_metric(entry->metric.name);
        break;
    case GT_REC_COMMUNICATOR:
        fill_communicator(definitions, entry, &record->communicator);
        break;
    case GT_REC_KERNEL:
        fill_kernel(entry, &record->kernel);
        break;
    default:
        break;
    }
}

/* `context` is a stream's, or else NULL. */
static uint64_t unused_key(enum gt_record_type type, const void *context) {
    return context ? (uintptr_t)context : type;
}

static struct entry *take_unused(struct gt_definitions *definitions,
                                 const struct gt_record *record) {
    const void *context = record->type == GT_REC_STREAM
                              ? gt_definitions_context(definitions, record->stream.context)
                              : NULL;
    uint64_t key = unused_key(record->type, context);
    struct entry *entry = gt_idmap_take(&definitions->unused, key);
    if (entry && entry->next_unused) {
        gt_put(&definitions->unused, key, entry->next_unused);
    }
    return entry;
}

static struct entry *make(struct gt_definitions *definitions, const struct gt_record *record,
                          bool stand_in) {
    struct entry *entry = definitions->unused.count ? take_unused(definitions, record) : NULL;
    if (!entry) {
        entry = gt_alloc(sizeof *entry);
        entry->type = record->type;
        entry->index = definitions->made[record->type]++;
        entry->older = definitions->newest;
        definitions->newest = entry;
    }
    entry->stand_in = stand_in;
    entry->segment = definitions->segment;
    gt_put(&definitions->entries[record->type], record->numbers[0], entry);
    definitions->recent[record->numbers[0] % RECENT_ENTRIES].entry = NULL;
    fill(definitions, entry, record);
    return entry;
}

__attribute__((noinline)) static struct entry *look_up(struct gt_definitions *definitions,
                                                       enum gt_record_type type, uint64_t id) {
    struct entry *entry = gt_idmap_get(&definitions->entries[type], id);
    if (!entry && type == GT_REC_THREAD) {
        entry = gt_idmap_get(&definitions->thread_aliases, id);
    }
    if (entry) {
        definitions->recent[id % RECENT_ENTRIES] = (struct recent){id, entry};
        return entry;
    }
    struct gt_record blank;
    memset(&blank, 0, sizeof blank);
    blank.type = type;
    blank.numbers[0] = id;
    return make(definitions, &blank, true);
}

static struct entry *find(struct gt_definitions *definitions, enum gt_record_type type,
                          uint64_t id) {
    struct recent recent = definitions->recent[id % RECENT_ENTRIES];
    return recent.entry && recent.id == id && recent.entry->type == type
               ? recent.entry
               : look_up(definitions, type, id);
}

struct gt_plan *gt_definitions_plan(struct gt_definitions *definitions, uint64_t id) {
    struct entry *entry = gt_idmap_get(&definitions->entries[GT_REC_PLAN], id);
    return entry ? &entry->plan : NULL;
}

void gt_definitions_add_node(struct gt_definitions *definitions, const struct gt_rec_node *node,
                             const struct gt_place *place) {
    struct gt_plan *plan = gt_definitions_plan(definitions, node->plan);
    struct gt_op op = {.call.place = place, .is_communication = node->collectives != 0};
    if (!plan || plan->count >= plan->expected_nodes) {
        return;
    }
    if (node->kind == GT_NODE_KERNEL) {
        op.kernel = gt_definitions_kernel(definitions, node->kernel);
    }
    if (gt_operation_of_node(node, &op)) {
        gt_plan_add(plan, &definitions->node_ops, node, &op);
    }
}

struct gt_op gt_definitions_node_op(struct gt_definitions *definitions, const struct gt_op *node,
                                    const struct gt_call *call, const struct gt_stream *stream) {
    struct gt_op op = *node;
    op.call = *call;
    op.stream = stream;
    if (node->call.place && !call->place) {
        op.call.place = node->call.place;
    } else if (node->call.place) {
        const struct node_place wanted = {.key = {node->call.place, call->place}};
        struct node_place *found =
            gt_struct_map_find_or_add(&definitions->node_places, &wanted.key);
        found->place = (struct gt_place){.stack = node->call.place->stack,
                                         .origin = node->call.place->origin,
                                         .ranges = call->place->ranges,
                                         .launch = call->place};
        op.call.place = &found->place;
    }
    return op;
}

/* When one thread records another's cuInit, it defines that thread without a name. So of two
 * definitions with one tid, one without a name is the same thread as the other. Returns whether the
 * record is such a second definition. */
static bool join_thread(struct gt_definitions *definitions, const struct gt_record *record) {
    const struct gt_rec_thread *thread = &record->thread;
    struct entry *same = gt_idmap_get(&definitions->thread_aliases, thread->id);
    if (same) {
        same->segment = definitions->segment;
        return true;
    }
    same = gt_idmap_get(&definitions->threads_by_tid, thread->tid);
    if (!same || (thread->name.size && *same->texts[0])) {
        return false;
    }
    same->segment = definitions->segment;
    gt_put(&definitions->thread_aliases, thread->id, same);
    if (thread->name.size) {
        fill(definitions, same, record);
    }
    return true;
}

void gt_definitions_add(struct gt_definitions *definitions, const struct gt_record *record) {
    struct entry *entry = gt_idmap_get(&definitions->entries[record->type], record->numbers[0]);
    if (!entry && record->type == GT_REC_THREAD && join_thread(definitions, record)) {
        return;
    }
    if (entry) {
        entry->segment = definitions->segment;
    }
    if (entry && record->type == GT_REC_PLAN) {
        gt_plan_define(&entry->plan, &record->plan);
    }
    if (entry && !entry->stand_in) {
        return;
    }
    /* Either the id is new, or its real definition has arrived after a stand-in was made. The
     * stand-in of a context or thread is filled in where it is. Other stand-ins are replaced by a
     * new entry, because reports have already counted under a stand-in function's or kernel's
     * index, and a stream's pending work must stay with the stand-in's context. */
    if (entry && (record->type == GT_REC_CONTEXT || record->type == GT_REC_THREAD)) {
        entry->stand_in = false;
        fill(definitions, entry, record);
    } else {
        make(definitions, record, false);
    }
}

const struct gt_function *gt_definitions_function(struct gt_definitions *definitions, uint64_t id) {
    return &find(definitions, GT_REC_FUNCTION, id)->function;
}

const struct gt_kernel *gt_definitions_kernel(struct gt_definitions *definitions, uint64_t id) {
    return &find(definitions, GT_REC_KERNEL, id)->kernel;
}

const struct gt_metric *gt_definitions_metric(struct gt_definitions *definitions, uint64_t id) {
    return &find(definitions, GT_REC_METRIC, id)->metric;
}

struct gt_thread_entry *gt_definitions_thread(struct gt_definitions *definitions, uint64_t id) {
    return &find(definitions, GT_REC_THREAD, id)->thread;
}

struct gt_context_entry *gt_definitions_context(struct gt_definitions *definitions, uint64_t id) {
    return &find(definitions, GT_REC_CONTEXT, id)->context;
}

struct gt_stream_entry *gt_definitions_stream(struct gt_definitions *definitions, uint64_t id) {
    return &find(definitions, GT_REC_STREAM, id)->stream;
}

const struct gt_domain *gt_definitions_domain(struct gt_definitions *definitions, uint64_t id) {
    /* Id 0 is the default domain, which has no record and an empty name. */
    if (!id && !gt_idmap_get(&definitions->entries[GT_REC_DOMAIN], 0)) {
        make(definitions, &(struct gt_record){GT_REC_DOMAIN, .domain = {0}}, false);
    }
    return &find(definitions, GT_REC_DOMAIN, id)->domain;
}

const struct gt_communicator *gt_definitions_communicator(struct gt_definitions *definitions,
                                                          uint64_t id) {
    return &find(definitions, GT_REC_COMMUNICATOR, id)->communicator;
}

const struct gt_result *gt_definitions_result(struct gt_definitions *definitions, uint64_t id) {
    return id ? &find(definitions, GT_REC_RESULT, id)->result : NULL;
}

void *gt_definitions_next(const struct gt_definitions *definitions, enum gt_record_type type,
                          size_t *position) {
    return gt_next_item(&definitions->entries[type], position);
}

/* Returns an array of the entries of one type, by index. Each entry starts with the public struct
 * that it defines, so the pointers serve as pointers to that struct. */
static void *list_of(const struct gt_definitions *definitions, enum gt_record_type type,
                     void *earlier, size_t *count) {
    if (earlier && *count == definitions->made[type]) {
        return earlier;
    }
    free(earlier);
    *count = definitions->made[type];
    const void **list = gt_alloc((*count + 1) * sizeof *list);
    for (const struct entry *entry = definitions->newest; entry; entry = entry->older) {
        if (entry->type == type) {
            list[entry->index] = entry;
        }
    }
    return (void *)list;
}

void gt_definitions_list(const struct gt_definitions *definitions, struct gt_trace *trace) {
    trace->devices =
        list_of(definitions, GT_REC_DEVICE, (void *)trace->devices, &trace->device_count);
    trace->contexts =
        list_of(definitions, GT_REC_CONTEXT, (void *)trace->contexts, &trace->context_count);
    trace->streams =
        list_of(definitions, GT_REC_STREAM, (void *)trace->streams, &trace->stream_count);
    trace->threads =
        list_of(definitions, GT_REC_THREAD, (void *)trace->threads, &trace->thread_count);
    trace->domains =
        list_of(definitions, GT_REC_DOMAIN, (void *)trace->domains, &trace->domain_count);
    trace->communicators = list_of(definitions, GT_REC_COMMUNICATOR, (void *)trace->communicators,
                                   &trace->communicator_count);
}

bool gt_definitions_begin_segment(struct gt_definitions *definitions) {
    const struct gt_idmap *entries = definitions->entries;
    definitions->segment++;
    return entries[GT_REC_THREAD].count + entries[GT_REC_STREAM].count +
               entries[GT_REC_PLAN].count >=
           FEWEST_TO_RECYCLE;
}

void gt_definitions_keep(const struct gt_definitions *definitions, const void *definition) {
    if (definition) {
        ((struct entry *)definition)->segment = definitions->segment;
    }
}

bool gt_definitions_is_stale(const struct gt_definitions *definitions, const void *definition) {
    const struct entry *entry = definition;
    const struct gt_thread_entry *thread = &entry->thread;
    return entry->segment + KEPT_SEGMENTS <= definitions->segment &&
           (entry->type != GT_REC_THREAD ||
            (!thread->open_ranges && thread->open.id <= thread->last_call &&
             thread->open_collective_call.id <= thread->last_collective_call));
}

static bool is_stale(void *entry, void *definitions) {
    return gt_definitions_is_stale(definitions, entry);
}

static bool recycle_if_stale(void *value, void *user) {
    struct entry *entry = value;
    struct gt_definitions *definitions = user;
    if (!gt_definitions_is_stale(definitions, entry)) {
        return false;
    }
    if (entry->type == GT_REC_PLAN) {
        gt_plan_forget_groups(&entry->plan);
        free(entry->plan.nodes);
        entry->plan = (struct gt_plan){0};
    } else if (entry->type == GT_REC_THREAD) {
        entry->thread = (struct gt_thread_entry){.thread = entry->thread.thread};
    }
    uint64_t key =
        unused_key(entry->type, entry->type == GT_REC_STREAM ? entry->stream.context : NULL);
    entry->next_unused = gt_idmap_get(&definitions->unused, key);
    gt_put(&definitions->unused, key, entry);
    return true;
}

void gt_definitions_recycle(struct gt_definitions *definitions) {
    gt_idmap_remove_if(&definitions->threads_by_tid, is_stale, definitions);
    gt_idmap_remove_if(&definitions->thread_aliases, is_stale, definitions);
    gt_idmap_remove_if(&definitions->entries[GT_REC_THREAD], recycle_if_stale, definitions);
    gt_idmap_remove_if(&definitions->entries[GT_REC_STREAM], recycle_if_stale, definitions);
    gt_idmap_remove_if(&definitions->entries[GT_REC_PLAN], recycle_if_stale, definitions);
    memset(definitions->recent, 0, sizeof definitions->recent);
}
