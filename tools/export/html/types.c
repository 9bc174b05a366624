#include "tools/export/html/types.h"

#include <inttypes.h>

#include "tools/export/labels.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
/* A damaged trace may hold any number where an enum belongs. */
#define WORD(words, index) ((size_t)(index) < COUNT(words) ? (words)[index] : NULL)

/* A key begins with one of these. */
enum family {
    CALL,
    OP,
    RANGE,
    MEMORY,
};

static void add_word(struct gt_builder *json, const char *member, const char *word) {
    if (word && *word) {
        gt_builder_printf(json, ",\"%s\":", member);
        gt_html_add_text(json, word);
    }
}

static void add_number(struct gt_builder *json, const char *member, uint64_t number) {
    gt_builder_printf(json, ",\"%s\":%" PRIu64, member, number);
}

static void add_flag(struct gt_builder *json, const char *member, bool is_set) {
    if (is_set) {
        gt_builder_printf(json, ",\"%s\":true", member);
    }
}

static void begin_type(struct gt_builder *json, const char *kind, uint64_t name) {
    gt_builder_printf(json, "{\"kind\":\"%s\",\"name\":%" PRIu64, kind, name);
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
    const uint64_t key[] = {CALL, name, function->kind, function->vendor, result, failed, is_open};
    uint64_t type;
    struct gt_builder *json = gt_html_type(typer->blocks, key, COUNT(key), &type);
    if (json) {
        begin_type(json, "call", name);
        add_word(json, "vendor", gt_vendor_name(function->vendor));
        add_word(json, "purpose", WORD(purposes, function->kind));
        add_word(json, "result", call->result ? call->result->name : NULL);
        add_flag(json, "failed", failed);
        add_flag(json, "open", is_open);
        gt_builder_put(json, "}");
    }
    return type;
}

static void add_shape(struct gt_builder *json, const char *member, const uint32_t shape[3]) {
    gt_builder_printf(json, ",\"%s\":[%" PRIu32 ",%" PRIu32 ",%" PRIu32 "]", member, shape[0],
                      shape[1], shape[2]);
}

static uint64_t shared_bytes_of(const struct gt_op *op) {
    return op->kernel ? op->kernel->static_shared_bytes + op->dynamic_shared_bytes : 0;
}

static void describe_op(struct gt_builder *json, const struct gt_op *op, uint64_t name) {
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
    if (op->quality == GT_INFERRED) {
        add_number(json, "inferred", op->inferred_ns);
    } else if (op->quality == GT_IN_GRAPH) {
        add_number(json, "repeats", op->repeats);
    }
    if (op->kernel) {
        add_shape(json, "grid", op->grid);
        add_shape(json, "block", op->block);
        add_number(json, "registers", op->kernel->registers);
        add_number(json, "shared", shared_bytes_of(op));
    } else if (op->kind != GT_OP_GRAPH) {
        add_number(json, "bytes", op->bytes);
        add_word(json, "from", WORD(memories, op->from_kind));
        add_word(json, "to", WORD(memories, op->to_kind));
    }
    gt_builder_put(json, "}");
}

uint64_t gt_html_op_type(struct gt_html_typer *typer, const struct gt_op *op) {
    const struct gt_name *name = gt_namer_op(&typer->namer, op);
    bool has_number = op->quality == GT_INFERRED || op->quality == GT_IN_GRAPH;
    /* The namer's index stands for the name, which can be too long to hash for each launch. */
    const uint64_t key[] = {OP,
                            name->index,
                            op->kind,
                            gt_op_vendor(op),
                            op->quality,
                            has_number ? op->repeats : 0,
                            op->bytes,
                            op->from_kind,
                            op->to_kind,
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
    struct gt_builder *json = gt_html_type(typer->blocks, key, COUNT(key), &type);
    if (json) {
        describe_op(json, op, gt_html_name(typer->blocks, name->text));
    }
    return type;
}

/* As text, since JavaScript's numbers hold neither 64 bits nor, in JSON, a NaN. */
static void add_payload(struct gt_builder *json, const struct gt_range *range) {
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

uint64_t gt_html_range_type(struct gt_html_typer *typer, const struct gt_range *range) {
    uint64_t name = gt_html_name(typer->blocks, range->text);
    const char *domain = range->domain->name;
    const uint64_t key[] = {RANGE,
                            name,
                            *domain ? 1 + gt_html_name(typer->blocks, domain) : 0,
                            range->style,
                            range->never_ended,
                            range->category,
                            (uint64_t)range->color + 1,
                            range->payload_kind,
                            range->payload};
    uint64_t type;
    struct gt_builder *json = gt_html_type(typer->blocks, key, COUNT(key), &type);
    /* PyTorch's ranges have their sequence numbers in their names, so there can be millions. */
    if (json && range->style == GT_RANGE_PUSH_POP && !*domain && !range->never_ended &&
        !range->category && range->color < 0 && !range->payload_kind) {
        gt_builder_printf(json, "%" PRIu64, name);
    } else if (json) {
        begin_type(json, range->style == GT_RANGE_MARK ? "mark" : "range", name);
        add_word(json, "domain", domain);
        add_flag(json, "startEnd", range->style == GT_RANGE_START_END);
        add_flag(json, "open", range->never_ended);
        if (range->category) {
            add_number(json, "category", range->category);
        }
        if (range->color >= 0) {
            add_number(json, "color", (uint64_t)range->color & 0xffffff);
        }
        add_payload(json, range);
        gt_builder_put(json, "}");
    }
    return type;
}

uint64_t gt_html_memory_type(struct gt_html_typer *typer) {
    const uint64_t key[] = {MEMORY};
    uint64_t type;
    struct gt_builder *json = gt_html_type(typer->blocks, key, COUNT(key), &type);
    if (json) {
        begin_type(json, "memory", gt_html_name(typer->blocks, "Memory in use"));
        gt_builder_put(json, "}");
    }
    return type;
}
