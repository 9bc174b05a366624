#include "tools/analyze/framework.h"

#include "tools/base/alloc.h"
#include "tools/symbols/words.h"

enum {
    MOST_PLACES = 1 << 16,
    MOST_FRAMES = 64,
};

/* Parts of the paths of each framework's libraries and Python files. */
static const char *const paths[GT_FRAMEWORK_COUNT] = {
    [GT_FRAMEWORK_PYTORCH] = "/libtorch /libc10 -packages/torch/",
    [GT_FRAMEWORK_JAX] = "/jaxlib/ /jax_plugins/ /jax/_src/",
    [GT_FRAMEWORK_CUPY] = "/cupy/_core/ /cupy/cuda/ /cupy_backends/ -packages/cupy/",
};

static enum gt_framework owner_of(const char *path) {
    for (enum gt_framework one = GT_FRAMEWORK_PYTORCH; one < GT_FRAMEWORK_COUNT; one++) {
        if (gt_words_within(path, paths[one])) {
            return one;
        }
    }
    return GT_FRAMEWORK_NONE;
}

static enum gt_framework framework_at(const struct gt_place *place) {
    const struct gt_origin *origin = place->origin;
    enum gt_framework found =
        origin && origin->torch_operator ? GT_FRAMEWORK_PYTORCH : GT_FRAMEWORK_NONE;
    const struct gt_frame *frame = place->stack;
    for (int i = 0; !found && frame && i < MOST_FRAMES; i++, frame = frame->caller) {
        found = frame->module ? owner_of(frame->module->path) : GT_FRAMEWORK_NONE;
    }
    const struct gt_python_frame *python = origin ? origin->python : NULL;
    for (int i = 0; !found && python && i < MOST_FRAMES; i++, python = python->caller) {
        found = owner_of(python->code->file);
    }
    return found;
}

void gt_framework_votes_add(struct gt_framework_votes *votes, const struct gt_place *place) {
    if ((place->stack || place->origin) && votes->places.count < MOST_PLACES &&
        !gt_idmap_get(&votes->places, (uintptr_t)place)) {
        gt_put(&votes->places, (uintptr_t)place, votes);
        votes->counts[framework_at(place)]++;
    }
}

enum gt_framework gt_framework_votes_winner(const struct gt_framework_votes *votes) {
    enum gt_framework winner = GT_FRAMEWORK_PYTHON;
    for (enum gt_framework one = GT_FRAMEWORK_PYTORCH; one < GT_FRAMEWORK_COUNT; one++) {
        winner = votes->counts[one] > votes->counts[winner] ? one : winner;
    }
    return winner;
}

void gt_framework_votes_free(struct gt_framework_votes *votes) {
    gt_idmap_clear(&votes->places, NULL);
}
