#include "tools/export/html/types.h"

#include <inttypes.h>
#include <math.h>

#include "tools/base/alloc.h"
#include "tools/export/labels.h"
#include "tools/query/waits.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
/* Returns words[index], or NULL if `index` is out of bounds. A damaged trace may hold any number
 * where an enum belongs. */
#define WORD(words, index) ((size_t)(index) < COUNT(words) ? (words)[index] : NULL)

/* The first number in a type's key, so that the keys of different families never collide. */
enum family {
    CALL,
    OP,
    RANGE,
    MEMORY,
    STEP,
};

/* Adds a text member, unless the text is NULL or empty. That saves space in a page with many
 * types. */
static void add_word(struct gt_json *json, const char *key, const char *word) {
    if (word && *word) {
        gt_json_name(json, key, word);
    }
}

static void add_flag(struct gt_json *json, const char *key, bool is_set) {
    if (is_set) {
        gt_json_bool(json, key, true);
    }
}

static void begin_type(struct gt_json *json, const char *kind, uint64_t name) {
    gt_json_begin_object(json, NULL);
    gt_json_string(json, "kind", kind);
    gt_json_unsigned(json, "name", name);
}

uint64_t gt_html_call_type(struct gt_html_typer *typer, const struct gt_call *call, bool is_open) {
    static const char *const purposes[] = {
        [GT_CALL_LAUNCH] = "launch", [GT_CALL_GRAPH] = "launch",  [GT_CALL_COPY] = "copy",
        [GT_CALL_FILL] = "copy",     [GT_CALL_PREFETCH] = "copy", [GT_CALL_ALLOC] = "memory",
        [GT_CALL_FREE] = "memory",   [GT_CALL_SYNC] = "sync",
    };
    const struct gt_function *function = call->function;
    uint64_t name = gt_html_name(typer->blocks, function->name);
    uint64_t result = call->result ? 1 + gt_html_name(typer->blocks, call->result->name) : 0;
    bool failed = call->result && call->result->meaning != GT_MEANS_ANSWER;
    uint64_t outer_tid = call->outer_thread ? call->outer_thread->tid : 0;
    const uint64_t key[] = {CALL,   name,   function->kind, function->vendor,
                            result, failed, is_open,        outer_tid};
    uint64_t type;
    struct gt_json *json = gt_html_entry(typer->blocks, GT_HTML_TYPES, key, COUNT(key), &type);
    if (json) {
        begin_type(json, "call", name);
        add_word(json, "vendor", gt_vendor_name(function->vendor));
        add_word(json, "purpose", WORD(purposes, function->kind));
        add_word(json, "result", call->result ? call->result->name : NULL);
        add_flag(json, "failed", failed);
        add_flag(json, "open", is_open);
        add_flag(json, "waits", !is_open && gt_call_is_wait(call));
        if (outer_tid) {
            gt_json_unsigned(json, "outerThread", outer_tid);
        }
        gt_json_end(json);
    }
    return type;
}

static void add_shape(struct gt_json *json, const char *key, const uint32_t shape[3]) {
    gt_json_begin_array(json, key);
    for (size_t i = 0; i < 3; i++) {
        gt_json_unsigned(json, NULL, shape[i]);
    }
    gt_json_end(json);
}

static uint64_t shared_bytes_of(const struct gt_op *op) {
    return op->kernel ? op->kernel->static_shared_bytes + op->dynamic_shared_bytes : 0;
}

/* Keeps two significant digits, so that similar copies share a type. */
static uint64_t rough_staging_ns(const struct gt_op *op) {
    uint64_t ns = gt_op_has_span(op) ? op->staging_delay_ns : 0;
    uint64_t unit = 1;
    while (ns / unit >= 100) {
        unit *= 10;
    }
    return (ns + unit / 2) / unit * unit;
}

/* Returns the number, from 1, of the place that launched the operation's graph, or 0 if the
 * operation is neither an itemized launch nor a node of one. */
static uint64_t launcher_of(struct gt_html_typer *typer, const struct gt_op *op) {
    if (!op->is_itemized && !op->is_within_launch) {
        return 0;
    }
    const struct gt_place *place = op->call.place;
    uint64_t *number = gt_item_for(
        &typer->launchers, (uintptr_t)(place->launch ? place->launch : place), sizeof *number);
    *number = *number ? *number : typer->launchers.count;
    return *number;
}

static void describe_op(struct gt_json *json, const struct gt_op *op, uint64_t name,
                        uint64_t wait_place, uint64_t launcher) {
    static const char *const kinds[] = {
        [GT_OP_KERNEL] = "kernel",     [GT_OP_COPY] = "copy",   [GT_OP_FILL] = "fill",
        [GT_OP_PREFETCH] = "prefetch", [GT_OP_GRAPH] = "graph",
    };
    static const char *const memories[] = {
        [GT_MEMORY_PAGEABLE] = "pageable", [GT_MEMORY_PINNED] = "pinned",
        [GT_MEMORY_DEVICE] = "device",     [GT_MEMORY_ARRAY] = "array",
        [GT_MEMORY_MANAGED] = "managed",
    };
    begin_type(json, kinds[op->kind], name);
    add_word(json, "vendor", gt_vendor_name(gt_op_vendor(op)));
    add_word(json, "quality", op->quality == GT_MEASURED ? NULL : gt_quality_word(op->quality));
    add_flag(json, "atFloor", op->is_at_floor);
    if (wait_place) {
        gt_json_unsigned(json, "waitPlace", wait_place);
    }
    if (op->quality == GT_INFERRED) {
        gt_json_unsigned(json, "inferred", op->inferred_ns);
    } else if (op->quality == GT_IN_GRAPH) {
        gt_json_unsigned(json, "repeats", op->repeats);
    }
    if (launcher) {
        gt_json_unsigned(json, op->is_itemized ? "itemized" : "withinLaunch", launcher);
    }
    if (op->kernel) {
        add_shape(json, "grid", op->grid);
        add_shape(json, "block", op->block);
        gt_json_unsigned(json, "registers", op->kernel->registers);
        gt_json_unsigned(json, "shared", shared_bytes_of(op));
    } else if (op->kind != GT_OP_GRAPH) {
        gt_json_unsigned(json, "bytes", op->bytes);
        add_word(json, "from", WORD(memories, op->from_kind));
        add_word(json, "to", WORD(memories, op->to_kind));
        if (rough_staging_ns(op)) {
            gt_json_unsigned(json, "staging", rough_staging_ns(op));
        }
    }
    gt_json_end(json);
}

uint64_t gt_html_op_type(struct gt_html_typer *typer, const struct gt_op *op, uint64_t wait_place) {
    const struct gt_name *name = gt_namer_op(&typer->namer, op);
    uint64_t launcher = launcher_of(typer, op);
    /* The key holds the name's index rather than its text, which can be too long to hash for every
     * launch. */
    const uint64_t key[] = {OP,
                            name->index,
                            op->kind,
                            gt_op_vendor(op),
                            op->quality,
                            op->quality == GT_INFERRED   ? op->inferred_ns
                            : op->quality == GT_IN_GRAPH ? op->repeats
                                                         : 0,
                            op->is_itemized | op->is_at_floor << 1 | launcher << 2,
                            wait_place,
                            op->bytes,
                            op->from_kind,
                            op->to_kind,
                            rough_staging_ns(op),
                            op->grid[0],
                            op->grid[1],
                            op->grid[2],
                            op->block[0],
                            op->block[1],
                            op->block[2],
                            op->kernel ? op->kernel->registers : 0,
                            shared_bytes_of(op)};
    _Static_assert(COUNT(key) <= GT_HTML_MOST_KEY_NUMBERS, "the longest key fits");
    uint64_t type;
    struct gt_json *json = gt_html_entry(typer->blocks, GT_HTML_TYPES, key, COUNT(key), &type);
    if (json) {
        describe_op(json, op, gt_html_name(typer->blocks, name->text), wait_place, launcher);
    }
    return type;
}

/* The payload is written as a string, because JavaScript's numbers cannot hold 64 bits and JSON has
 * no NaN. */
static void add_payload(struct gt_json *json, const struct gt_range *range) {
    struct gt_payload payload = gt_payload_of(range);
    char text[32] = "";
    if (payload.kind == GT_UNSIGNED_NUMBER) {
        snprintf(text, sizeof text, "%" PRIu64, payload.bits);
    } else if (payload.kind == GT_SIGNED_NUMBER) {
        snprintf(text, sizeof text, "%" PRId64, payload.integer);
    } else if (payload.kind == GT_REAL_NUMBER) {
        snprintf(text, sizeof text, "%.*g", range->payload_kind == GT_PAYLOAD_FLOAT ? 7 : 15,
                 payload.real);
    }
    add_word(json, "payload", text);
}

uint64_t gt_html_range_type(struct gt_html_typer *typer, const struct gt_range *range,
                            bool is_estimate) {
    uint64_t name = gt_html_name(typer->blocks, range->text);
    const char *domain = range->domain->name;
    const uint64_t key[] = {RANGE,
                            name,
                            *domain ? 1 + gt_html_name(typer->blocks, domain) : 0,
                            range->style,
                            range->never_ended | is_estimate << 1,
                            range->category,
                            (uint64_t)range->color + 1,
                            range->payload_kind,
                            range->payload};
    uint64_t type;
    struct gt_json *json = gt_html_entry(typer->blocks, GT_HTML_TYPES, key, COUNT(key), &type);
    /* For a push/pop range that has nothing but a name, the type is written as just the name's
     * number, to save space. PyTorch puts sequence numbers in its ranges' names, so there can be
     * millions of such types. */
    if (json && range->style == GT_RANGE_PUSH_POP && !*domain && !range->never_ended &&
        !range->category && range->color < 0 && !range->payload_kind && !is_estimate) {
        gt_json_unsigned(json, NULL, name);
    } else if (json) {
        begin_type(json, range->style == GT_RANGE_MARKER ? "mark" : "range", name);
        add_word(json, "domain", domain);
        add_flag(json, "startEnd", range->style == GT_RANGE_START_END);
        add_flag(json, "open", range->never_ended);
        add_word(json, "quality", is_estimate ? gt_quality_word(GT_ESTIMATED) : NULL);
        if (range->category) {
            gt_json_unsigned(json, "category", range->category);
        }
        if (range->color >= 0) {
            gt_json_unsigned(json, "color", (uint64_t)range->color & 0xffffff);
        }
        add_payload(json, range);
        gt_json_end(json);
    }
    return type;
}

uint64_t gt_html_step_type(struct gt_html_typer *typer, const struct gt_loop_step *step,
                           uint64_t host_end_ns) {
    static const char *const shares[GT_SHARE_COUNT] = {
        [GT_SHARE_KERNELS] = "kernels", [GT_SHARE_COMMUNICATION] = "communication",
        [GT_SHARE_COPIES] = "copies",   [GT_SHARE_UNKNOWN] = "unknown",
        [GT_SHARE_IDLE] = "idle",
    };
    enum {
        PERCENTS = 4
    };
    uint64_t key[PERCENTS + GT_SHARE_COUNT] = {STEP, step->phase, step->certainty, host_end_ns};
    /* Whole percents let similar steps share a type. */
    for (size_t i = 0; step->figures.ns && i < GT_SHARE_COUNT; i++) {
        key[PERCENTS + i] =
            (uint64_t)lround(100.0 * (double)step->figures.shares_ns[i] / (double)step->figures.ns);
    }
    uint64_t type;
    struct gt_json *json = gt_html_entry(typer->blocks, GT_HTML_TYPES, key, COUNT(key), &type);
    if (json) {
        begin_type(json, "step", gt_html_name(typer->blocks, "Step"));
        add_word(json, "phase", gt_step_phase_name(step->phase));
        add_flag(json, "lacksSpans", step->certainty != GT_CERTAIN);
        if (host_end_ns) {
            gt_json_unsigned(json, "hostEnd", host_end_ns);
        }
        gt_json_begin_object(json, "percents");
        for (size_t i = 0; i < GT_SHARE_COUNT; i++) {
            if (key[PERCENTS + i]) {
                gt_json_unsigned(json, shares[i], key[PERCENTS + i]);
            }
        }
        gt_json_end(json);
        gt_json_end(json);
    }
    return type;
}

uint64_t gt_html_memory_type(struct gt_html_typer *typer) {
    const uint64_t key[] = {MEMORY};
    uint64_t type;
    struct gt_json *json = gt_html_entry(typer->blocks, GT_HTML_TYPES, key, COUNT(key), &type);
    if (json) {
        begin_type(json, "memory", gt_html_name(typer->blocks, "Memory in use"));
        gt_json_end(json);
    }
    return type;
}
