#include "tools/analyze/library_call.h"

#include "tools/symbols/words.h"

/* Functions whose names start like this only pass a call on. */
static const char wrappers[] = "wrap _wrap decorat inner _call_impl _use_grad";
/* These files have a framework's basic operations, such as synchronize() or printing a tensor. To
 * call one of them is to ask for its work. */
static const char basic_paths[] =
    "/torch/_tensor /torch/_jit_internal.py /torch/functional.py /torch/accelerator/ "
    "/torch/cuda/__init__.py /torch/cuda/memory.py /torch/cuda/streams.py /jax/_src/ "
    "/cupy/__init__.py /cupy/_ /cupy/cuda/";

const struct gt_python_frame *gt_library_call_of(struct gt_sites *sites,
                                                 const struct gt_origin *origin) {
    if (!origin) {
        return NULL;
    }
    const struct gt_python_frame *site = gt_python_site_of_origin(&sites->python, origin);
    struct gt_python_step steps[GT_MOST_PYTHON_FRAMES];
    size_t count = gt_python_walk_origin(&sites->python, origin, steps);
    const struct gt_python_frame *called = NULL;
    for (const struct gt_python_step *step = steps; step < steps + count; step++) {
        if (step->frame == site) {
            return called && !gt_words_within(called->code->file, basic_paths) ? called : NULL;
        }
        if (step->owner >= GT_PYTHON_FRAMEWORK &&
            !gt_words_start(step->frame->code->name, wrappers)) {
            called = step->frame;
        }
    }
    return NULL;
}

const char *gt_library_call_name(struct gt_sites *sites, const struct gt_origin *origin) {
    const struct gt_python_frame *called = gt_library_call_of(sites, origin);
    if (!called) {
        return NULL;
    }
    const char *path = gt_python_path(&sites->python, called);
    const struct gt_python_file file = gt_python_classify(path);
    struct gt_builder text = {0};
    gt_builder_printf(&text, "%s() of ", called->code->name);
    gt_python_add_file_name(&text, path, &file, NULL);
    const char *name = gt_names_add(&sites->words, gt_builder_text(&text))->text;
    gt_builder_free(&text);
    return name;
}

/* The stacks must part inside the function, and the second must be at a later line there. From one
 * call of the function to the next, the line goes back or stays the same. */
bool gt_library_call_spans(struct gt_sites *sites, const struct gt_origin *first,
                           const struct gt_origin *second) {
    const struct gt_python_frame *calls[] = {gt_library_call_of(sites, first),
                                             gt_library_call_of(sites, second)};
    if (!calls[0] || !calls[1] || calls[0]->code != calls[1]->code ||
        calls[0]->caller != calls[1]->caller) {
        return false;
    }
    for (const struct gt_python_frame *a = first->python; a != calls[0]->caller; a = a->caller) {
        for (const struct gt_python_frame *b = second->python; b != calls[1]->caller;
             b = b->caller) {
            if (a->caller == b->caller) {
                return a->code == b->code && a->line < b->line;
            }
        }
    }
    return false;
}
