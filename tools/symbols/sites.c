#include "tools/symbols/sites.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/base/demangle.h"

enum {
    MOST_OFFSETS = 6,
    /* The search for a memory pool's name covers this many steps from the site outward, and all
     * steps inside the site. */
    POOL_STEPS = 3,
};

static const char python_advice[] =
    "the trace has no Python stacks; to have places named, run under "
    "torch.autograd.profiler.emit_nvtx(), or add ranges with torch.cuda.nvtx.range()";
static const char stack_advice[] =
    "some calls have no stacks; --backtrace=all takes one for every call, unless it is outside a "
    "capture window";

static void forget_trace(struct gt_sites *sites) {
    gt_idmap_clear(&sites->by_place, NULL);
    gt_idmap_clear(&sites->by_python_stack, NULL);
    gt_idmap_clear(&sites->extension_sites, NULL);
    gt_python_stacks_clear(&sites->python);
}

void gt_sites_begin_trace(struct gt_sites *sites, const struct gt_member *member) {
    forget_trace(sites);
    sites->member = member;
    sites->is_python = strncmp(member->program, "python", strlen("python")) == 0;
}

void gt_add_function_name(struct gt_builder *out, const char *function) {
    char *name = gt_demangle_scoped(function);
    gt_builder_put(out, name);
    free(name);
}

char *gt_step_advice(const struct gt_step *step) {
    struct gt_builder text = {0};
    const char *path = step->frame->module->path;
    if (step->location.file) {
        return NULL;
    }
    if (step->state == GT_BINARY_NO_LIBDW) {
        gt_builder_put(&text, "places are only offsets, since libdw.so.1 is missing; install "
                              "libdw1 or elfutils-libs");
    } else if (step->state != GT_BINARY_FOUND) {
        gt_builder_printf(
            &text,
            "%s %s, so places in it are only offsets; put the build that ran beside the trace",
            path, step->state == GT_BINARY_MISSING ? "is missing" : "has been rebuilt");
    } else {
        gt_builder_printf(&text, "%s has no lines%s; build it with -g", path,
                          step->location.function ? "" : " or names there");
    }
    return gt_builder_take(&text);
}

static const char *intern_text(struct gt_sites *sites, const char *text) {
    return text ? gt_names_add(&sites->words, text)->text : NULL;
}

/* Appends the step's module and offset. If the step has no function name, it may belong to a
 * statically linked runtime and not to the program, so the offsets of its callers in the same
 * module are appended too. */
static void add_offsets(struct gt_builder *text, const struct gt_step *step) {
    const struct gt_frame *frame = step->frame;
    gt_builder_put(text, basename(frame->module->path));
    for (int i = 0; frame && frame->module == step->frame->module &&
                    i < (step->location.function ? 1 : MOST_OFFSETS);
         i++, frame = frame->caller) {
        gt_builder_printf(text, "%s0x%" PRIx64, i ? " < " : "+", frame->offset);
    }
}

static void describe_step(struct gt_sites *sites, const struct gt_step *step, struct gt_site *site,
                          struct gt_builder *text) {
    const char *file = step->location.file;
    char *advice = gt_step_advice(step);
    if (step->location.function) {
        gt_add_function_name(text, step->location.function);
        site->function = intern_text(sites, gt_builder_text(text));
        gt_builder_clear(text);
    }
    site->is_in_code = true;
    site->advice = intern_text(sites, advice);
    site->file = intern_text(sites, file && strncmp(file, "./", 2) == 0 ? file + 2 : file);
    site->line = step->location.line;
    if (file) {
        gt_builder_printf(text, "%s:%u", site->file, site->line);
    } else {
        add_offsets(text, step);
    }
    if (site->function) {
        gt_builder_printf(text, " (%s)", site->function);
    }
    free(advice);
}

static bool names_a_pool(const struct gt_step *step) {
    const char *name = step->location.function;
    return name &&
           (strcasestr(name, "pool") || strcasestr(name, "cach") || strcasestr(name, "arena"));
}

static void describe_python(struct gt_sites *sites, const struct gt_python_frame *frame,
                            struct gt_site *site, struct gt_builder *text) {
    sites->is_python = true;
    *site = (struct gt_site){.file = intern_text(sites, gt_python_path(&sites->python, frame)),
                             .function = intern_text(sites, frame->code->name),
                             .line = frame->line,
                             .is_in_code = true,
                             .is_python = true};
    gt_python_add_frame(text, &sites->python, frame);
}

/* Fills in `site` and its `text` from the innermost step that is the program's own, or else from
 * the call's Python frames. In a Python process, a step counts as the user's code only if it has a
 * source line, and only if Python called it: what started the interpreter is further out. */
static void describe(struct gt_sites *sites, const struct gt_place *place,
                     const struct gt_kernel *kernel, struct gt_site *site,
                     struct gt_builder *text) {
    struct gt_step steps[GT_MOST_STEPS];
    size_t count = gt_walk(&sites->walker, sites->member->path, place->stack, kernel, steps);
    bool under_python = false;
    for (size_t i = 0; i < count; i++) {
        under_python |= steps[i].code == GT_CODE_PYTHON;
    }
    const struct gt_python_frame *python =
        place->origin ? gt_python_site_of_origin(&sites->python, place->origin) : NULL;
    count = python ? gt_steps_under_python(steps, count) : count;
    sites->is_python |= under_python || sites->member->has_python_stacks;
    site->is_direct = true;
    site->lacks_stack = !place->stack;
    for (size_t i = 0; i < count; i++) {
        const struct gt_step *step = &steps[i];
        if (step->code == GT_CODE_OWN && (step->location.file || !sites->is_python)) {
            for (size_t near = 0; near < count && near < i + POOL_STEPS; near++) {
                site->is_pool |= names_a_pool(&steps[near]);
            }
            describe_step(sites, step, site, text);
            return;
        }
        site->is_direct &= step->code == GT_CODE_WRAPPER;
    }
    site->is_direct = false;
    if (python) {
        describe_python(sites, python, site, text);
    } else if (place->ranges) {
        gt_builder_printf(text, "range %s", place->ranges);
    } else if (sites->member->has_python_stacks) {
        gt_builder_put(text, "a thread without Python frames");
    } else if (sites->is_python) {
        gt_builder_put(text, "Python, outside any range");
        site->advice = python_advice;
    } else if (count && steps[0].frame->module) {
        gt_builder_printf(text, "a thread of %s", basename(steps[0].frame->module->path));
    } else {
        gt_builder_put(text, "unknown");
        site->advice = stack_advice;
    }
}

static struct gt_site *intern(struct gt_sites *sites, const struct gt_site *found,
                              const char *text) {
    const struct gt_name *name = gt_names_add(&sites->texts, text);
    sites->items =
        gt_reserve(sites->items, &sites->capacity, name->index + 1, sizeof(struct gt_site *));
    struct gt_site *site = sites->items[name->index];
    if (!site) {
        site = sites->items[name->index] = gt_alloc(sizeof *site);
        *site = *found;
        site->index = name->index;
        site->text = name->text;
    }
    site->is_direct &= found->is_direct;
    site->is_pool |= found->is_pool;
    return site;
}

static uint64_t key_of(const void *first, const void *second) {
    return gt_hash_mix(gt_hash_mix(0, (uintptr_t)first), (uintptr_t)second);
}

static struct gt_site *site_of_place(struct gt_sites *sites, const struct gt_place *place,
                                     const struct gt_kernel *kernel) {
    struct gt_site *site = gt_idmap_get(&sites->by_place, key_of(place, kernel));
    if (!site) {
        struct gt_site found = {0};
        struct gt_builder text = {0};
        describe(sites, place, kernel, &found, &text);
        site = intern(sites, &found, gt_builder_text(&text));
        gt_put(&sites->by_place, key_of(place, kernel), site);
        gt_builder_free(&text);
    }
    return site;
}

/* Launches of one kernel from one line of Python have the same key, whatever called that line. */
static uint64_t key_of_launch(const struct gt_kernel *kernel, const struct gt_origin *origin) {
    const struct gt_python_frame *frame = origin->node ? NULL : origin->python;
    return frame ? gt_hash_mix(key_of(kernel, frame->code), frame->line) : key_of(kernel, origin);
}

/* Every launch has a Python stack, but few have native ones. So that a native extension's launches
 * are not split between its line and Python's, those without take the line that was last seen. */
const struct gt_site *gt_sites_find(struct gt_sites *sites, const struct gt_place *place,
                                    const struct gt_kernel *kernel) {
    struct gt_site *site = site_of_place(sites, place, place->stack ? kernel : NULL);
    struct gt_idmap *seen = &sites->extension_sites;
    if (!kernel || !place->origin) {
        return site;
    }
    if (!place->stack && site->is_python && seen->count) {
        const struct gt_site *native = gt_idmap_get(seen, key_of_launch(kernel, place->origin));
        return native ? native : site;
    }
    if (sites->is_python && site->is_in_code && !site->is_python) {
        gt_put(seen, key_of_launch(kernel, place->origin), site);
    }
    return site;
}

const struct gt_site *gt_sites_find_python(struct gt_sites *sites,
                                           const struct gt_python_frame *stack) {
    struct gt_site *site = gt_idmap_get(&sites->by_python_stack, (uintptr_t)stack);
    if (!site) {
        struct gt_site found = {0};
        struct gt_builder text = {0};
        describe_python(sites, gt_python_site(&sites->python, stack), &found, &text);
        site = intern(sites, &found, gt_builder_text(&text));
        gt_put(&sites->by_python_stack, (uintptr_t)stack, site);
        gt_builder_free(&text);
    }
    return site;
}

const struct gt_site *gt_sites_find_range(struct gt_sites *sites, const char *ranges) {
    struct gt_site found = {0};
    struct gt_builder text = {0};
    describe(sites, &(struct gt_place){.ranges = ranges}, NULL, &found, &text);
    const struct gt_site *site = intern(sites, &found, gt_builder_text(&text));
    gt_builder_free(&text);
    return site;
}

const struct gt_site *gt_sites_find_after(struct gt_sites *sites, const struct gt_site *site) {
    struct gt_site found = *site;
    struct gt_builder text = {0};
    found.after = site;
    gt_builder_printf(&text, "after %s", site->text);
    const struct gt_site *after = intern(sites, &found, gt_builder_text(&text));
    gt_builder_free(&text);
    return after;
}

void gt_sites_free(struct gt_sites *sites) {
    for (size_t i = 0; i < sites->texts.count; i++) {
        free(sites->items[i]);
    }
    free(sites->items);
    gt_names_free(&sites->texts);
    gt_names_free(&sites->words);
    forget_trace(sites);
    gt_walker_free(&sites->walker);
}
