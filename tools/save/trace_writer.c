#include "tools/save/trace_writer.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"

enum {
    FRAME_BYTES = 1 << 20
};

struct definition {
    struct gt_record *record;
    bool is_written;
    struct gt_rec_node *nodes; /* of a plan */
    size_t node_count, node_capacity;
};

struct gt_record *gt_record_copy(const struct gt_record *record) {
    unsigned texts = gt_layouts[record->type].texts;
    size_t bytes = sizeof *record;
    for (unsigned i = 0; i < texts; i++) {
        bytes += gt_record_text(record, i).size;
    }
    struct gt_record *copy = gt_alloc(bytes);
    char *room = (char *)(copy + 1);
    *copy = *record;
    for (unsigned i = 0; i < texts; i++) {
        struct gt_text text = gt_record_text(record, i);
        gt_record_set_text(copy, i, (struct gt_text){room, text.size});
        room = text.size ? mempcpy(room, text.data, text.size) : room;
    }
    return copy;
}

static void write_header(FILE *file, struct gt_chunk_header header) {
    gt_chunk_header_seal(&header, 0);
    fwrite(&header, sizeof header, 1, file);
}

void gt_trace_writer_begin(struct gt_trace_writer *writer, FILE *file,
                           struct gt_chunk_header first) {
    *writer = (struct gt_trace_writer){file, gt_allocated(gt_encoder_new()), .next_frame = 0};
    first.tag = GT_TAG_FILE;
    first.file.version = GT_FORMAT_VERSION;
    write_header(file, first);
    write_header(file, (struct gt_chunk_header){.tag = GT_TAG_STATUS});
}

static void end_frame(struct gt_trace_writer *writer) {
    struct gt_text chunk = {0};
    if (gt_encoder_bytes(writer->encoder)) {
        bool is_done = gt_encoder_finish(writer->encoder, writer->next_frame++, 0, &chunk);
        fwrite(gt_allocated(is_done ? (void *)chunk.data : NULL), 1, chunk.size, writer->file);
    }
}

static void encode(struct gt_trace_writer *writer, const struct gt_record *record) {
    gt_encoder_add(writer->encoder, record);
    if (gt_encoder_bytes(writer->encoder) >= FRAME_BYTES) {
        end_frame(writer);
    }
}

/* Returns a definition that the record refers to and that is not written yet, or NULL. */
static struct definition *first_lacking(const struct gt_trace_writer *writer,
                                        const struct gt_record *record) {
    const struct gt_layout *layout = &gt_layouts[record->type];
    for (unsigned i = 0; i < layout->numbers; i++) {
        struct definition *definition = layout->codings[i] == GT_CODING_REF && record->numbers[i]
                                            ? gt_idmap_get(&writer->definitions, record->numbers[i])
                                            : NULL;
        if (definition && !definition->is_written) {
            return definition;
        }
    }
    return NULL;
}

/* A definition on its way out. `step` is 0 until its own record is written, and then counts a
 * plan's nodes from 1. */
struct visit {
    const struct definition *definition;
    size_t step;
};

/* Writes what the definition refers to, then itself, and then a plan's nodes. It does not recurse,
 * because a damaged trace may chain any number of definitions. */
static void write_definition(struct gt_trace_writer *writer, struct definition *next) {
    struct visit *stack = NULL;
    size_t depth = 0;
    size_t capacity = 0;
    do {
        if (next) {
            next->is_written = true;
            stack = gt_reserve(stack, &capacity, depth + 1, sizeof *stack);
            stack[depth++] = (struct visit){next, 0};
        }
        struct visit *top = &stack[depth - 1];
        struct gt_record record = *top->definition->record;
        if (top->step) {
            record = (struct gt_record){GT_REC_NODE, .node = top->definition->nodes[top->step - 1]};
        }
        next = first_lacking(writer, &record);
        if (!next) {
            encode(writer, &record);
            depth -= top->step++ == top->definition->node_count;
        }
    } while (depth);
    free(stack);
}

void gt_trace_writer_use(struct gt_trace_writer *writer, uint64_t id) {
    struct definition *definition = gt_idmap_get(&writer->definitions, id);
    if (definition && !definition->is_written) {
        write_definition(writer, definition);
    }
}

void gt_trace_writer_put(struct gt_trace_writer *writer, const struct gt_record *record) {
    for (struct definition *lacking; (lacking = first_lacking(writer, record));) {
        write_definition(writer, lacking);
    }
    encode(writer, record);
}

/* No record refers to a node, so it goes wherever its plan does. */
static bool define_node(struct gt_trace_writer *writer, const struct gt_record *record) {
    struct definition *plan = gt_idmap_get(&writer->definitions, record->node.plan);
    if (!plan || plan->record->type != GT_REC_PLAN ||
        (plan->node_count && record->node.id <= plan->nodes[plan->node_count - 1].id)) {
        return false;
    }
    plan->nodes =
        gt_reserve(plan->nodes, &plan->node_capacity, plan->node_count + 1, sizeof *plan->nodes);
    plan->nodes[plan->node_count++] = record->node;
    if (plan->is_written) {
        gt_trace_writer_put(writer, record);
    }
    return true;
}

bool gt_trace_writer_define(struct gt_trace_writer *writer, const struct gt_record *record) {
    if (record->type == GT_REC_NODE) {
        return define_node(writer, record);
    }
    struct definition *definition =
        gt_item_for(&writer->definitions, record->numbers[0], sizeof *definition);
    bool is_new = !definition->record;
    if (is_new) {
        definition->record = gt_record_copy(record);
    }
    return is_new;
}

const struct gt_record *gt_trace_writer_find(const struct gt_trace_writer *writer, uint64_t id) {
    const struct definition *definition = gt_idmap_get(&writer->definitions, id);
    return definition ? definition->record : NULL;
}

void gt_trace_writer_skip(struct gt_trace_writer *writer, uint64_t frames) {
    end_frame(writer);
    writer->next_frame += frames;
}

static void free_definition(void *value) {
    struct definition *definition = value;
    free(definition->record);
    free(definition->nodes);
    free(definition);
}

void gt_trace_writer_end(struct gt_trace_writer *writer, struct gt_status status) {
    end_frame(writer);
    status.frames = writer->next_frame;
    if (!ferror(writer->file) && fseek(writer->file, GT_STATUS_OFFSET, SEEK_SET) == 0) {
        write_header(writer->file,
                     (struct gt_chunk_header){.tag = GT_TAG_STATUS, .status = status});
    }
    gt_encoder_free(writer->encoder);
    gt_idmap_clear(&writer->definitions, free_definition);
}
