#include "preload/python/stacks.h"

#include <errno.h>
#include <stdlib.h>

#include "preload/base/config.h"
#include "preload/base/phase.h"
#include "preload/python/definitions.h"
#include "preload/python/fingerprint.h"
#include "preload/python/id_cache.h"

enum {
    /* The layout is trusted once this many stacks have been read with probes. */
    STACKS_TO_PROBE = 16,
    LONGEST_TEXT_BYTES = 4096,
};

static struct gt_id_cache cache; /* by gt_python_fingerprint */
static _Atomic unsigned stacks_probed;
/* A probed thread had no frames, so that much can be asked without probes. A program that embeds
 * Python may make all its calls from such a thread. */
static _Atomic bool has_probed_empty;

/* Returns 0 if a limit is reached. `texts` has room for two texts. */
static uint64_t code_id(const struct gt_python *python, const struct gt_python_code *code,
                        char *texts) {
    char *name = texts + LONGEST_TEXT_BYTES;
    struct gt_rec_code record = {
        .file = {texts, gt_python_to_utf8(code->file, texts, LONGEST_TEXT_BYTES)},
        .name = {name, gt_python_to_utf8(code->name, name, LONGEST_TEXT_BYTES)},
    };
    /* Finalisation may have freed the strings while they were copied. */
    return python->is_finalizing() ? 0 : gt_python_code_id(&record);
}

/* Defines the frames from the outermost inward, and sets `*id` to the innermost. That is 0 if a
 * limit is reached, because the outer frames alone would point to the wrong line. Returns false if
 * the layout fails a check. */
static bool define_frames(const struct gt_python_stack *stack, bool probes, char *texts,
                          uint64_t *id) {
    const struct gt_python *python = stack->python;
    *id = 0;
    for (int i = stack->depth; i-- > 0;) {
        struct gt_python_position position = stack->positions[i];
        struct gt_python_code code;
        if (!gt_python_read_code(python, position, probes, &code)) {
            return false;
        }
        struct gt_table_line found =
            gt_line_table_find(code.lines, python->layout.minor, position.offset);
        gt_python_fingerprint_cover(code.lines, position.offset, found.bytes_read);
        /* From 3.13, a frame that Python hides may lie between __init__ and its caller. */
        if (!found.line && code.file.data == code.name.data) {
            continue;
        }
        struct gt_rec_python_frame frame = {
            .caller = *id, .code = code_id(python, &code, texts), .line = found.line};
        if (!(*id = frame.code ? gt_python_frame_id(&frame) : 0)) {
            break;
        }
    }
    return true;
}

/* Reads the stack again, and defines and caches it. */
GT_COLD static uint64_t add_stack(struct gt_python_stack *stack, const char *thread_state,
                                  bool probes) {
    const struct gt_python *python = stack->python;
    int saved_errno = errno;
    gt_reentry_depth++;
    uint64_t id = 0;
    stack->depth = gt_python_read_frames(python, thread_state, probes, stack->positions);
    char *texts = stack->depth > 0 ? malloc(2 * (size_t)LONGEST_TEXT_BYTES) : NULL;
    if (stack->depth < 0 || (texts && !define_frames(stack, probes, texts, &id))) {
        id = 0;
        if (!python->is_finalizing()) {
            gt_python_note_problem(GT_PYTHON_BAD_LAYOUT, python->version);
            if (probes) {
                gt_python_refuse();
            }
        }
    } else if (!stack->depth) {
        has_probed_empty = true;
    } else if (texts && probes) {
        stacks_probed++;
    } else if (texts && !python->is_finalizing()) {
        gt_id_cache_put(&cache, gt_python_fingerprint(stack), id);
    }
    free(texts);
    gt_reentry_depth--;
    errno = saved_errno;
    return id;
}

__attribute__((noinline)) GT_HOT static uint64_t take_stack(const struct gt_python *python) {
    const char *thread_state = python->thread_state();
    if (!thread_state || gt_phase != GT_PHASE_RECORDING) {
        return 0;
    }
    /* Before 3.12, a thread's state stays the same when it enters another interpreter. */
    bool has_subinterpreters = python->newest_interpreter() != python->main_interpreter();
    if (has_subinterpreters && python->layout.minor < 12) {
        if (!python->is_finalizing()) {
            gt_python_note_problem(GT_PYTHON_SUBINTERPRETERS, python->version);
        }
        return 0;
    }
    struct gt_python_stack stack;
    stack.python = python;
    stack.has_unique_versions = python->has_unique_versions && !has_subinterpreters;
    if (python->is_finalizing()) {
        return 0;
    }
    if (GT_LOAD_RELAXED(stacks_probed) < STACKS_TO_PROBE) {
        bool is_empty = has_probed_empty && !gt_python_has_frames(python, thread_state);
        return is_empty ? 0 : add_stack(&stack, thread_state, true);
    }
    stack.depth = gt_python_read_frames(python, thread_state, false, stack.positions);
    uint64_t id = 0;
    if (!stack.depth ||
        (stack.depth > 0 && gt_id_cache_get(&cache, gt_python_fingerprint(&stack), &id))) {
        return id;
    }
    return add_stack(&stack, thread_state, false);
}

uint64_t gt_python_stack(void) {
    const struct gt_python *python =
        GT_LOAD_RELAXED(gt_config.tracks_python) ? gt_python_find() : NULL;
    return python ? take_stack(python) : 0;
}

void gt_python_reset_after_fork(void) {
    gt_python_definitions_reset_after_fork();
    gt_python_search_reset_after_fork();
}
