#include "preload/cuda/profiler.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "formats/counters/selection.h"
#include "preload/base/config.h"
#include "preload/base/dl_guard.h"
#include "preload/base/loader.h"
#include "preload/cuda/driver.h"
#include "preload/cuda/kernels.h"
#include "preload/hook/replay_status.h"

enum {
    /* Room for more than one shows it if a kernel that no hook saw came between. */
    MOST_RANGES = 2
};

/* What is measured on one kind of GPU. */
struct plan {
    struct gt_catalog catalog;
    struct gt_selection selection;
    uint64_t *metrics; /* a definition for each of the selection */
    double *values, *counted;
    struct plan *older;
};

static struct gt_cupti cupti;
static struct plan *newest_plan;

/* The profiler is on for one launch at a time. It slows all that runs meanwhile, and other
 * processes cannot have it. */
static struct {
    struct plan *plan;
    void *handle;
    uint8_t *data;
    size_t data_bytes;
} session;

static bool succeeded(int result) {
    char text[GT_CUPTI_TEXT_BYTES];
    if (result) {
        gt_replay_give_up(gt_cupti_explain(result, text));
    }
    return !result;
}

/* CUPTI opens a library with RTLD_DEEPBIND, at which these sanitizers end the program. Only the
 * tests build gtrace itself with one, and their stand-in drops that flag. */
static bool has_sanitizer(void) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return false;
#else
    return gt_loader_find(RTLD_DEFAULT, "__asan_init") ||
           gt_loader_find(RTLD_DEFAULT, "__tsan_init");
#endif
}

static bool load_cupti(void) {
    char why[GT_CUPTI_TEXT_BYTES];
    int version = 0;
    if (has_sanitizer()) {
        gt_replay_give_up("CUPTI does not load under AddressSanitizer or ThreadSanitizer; build "
                          "the program without");
        return false;
    }
    gt_cu.version(&version);
    gt_dl_guard_enter();
    bool found = gt_cupti_open(&cupti,
                               (struct gt_cupti_search){gt_config.counters.cupti,
                                                        (unsigned)version / 1000, gt_loader_find},
                               why);
    gt_dl_guard_leave();
    if (!found) {
        gt_replay_give_up(why);
    }
    return found && succeeded(gt_cupti_initialize(&cupti, &(struct gt_cupti_initialize){0}));
}

static bool define_metrics(struct plan *plan) {
    const struct gt_selection *selection = &plan->selection;
    plan->metrics = calloc(selection->count, sizeof *plan->metrics);
    plan->values = calloc(selection->count, sizeof *plan->values);
    plan->counted = calloc(selection->count, sizeof *plan->counted);
    if (!plan->metrics || !plan->values || !plan->counted) {
        return succeeded(GT_CUPTI_OUT_OF_MEMORY);
    }
    for (size_t i = 0; i < selection->count; i++) {
        const struct gt_selected *item = &selection->items[i];
        plan->metrics[i] = gt_define(
            &(struct gt_record){GT_REC_METRIC, .metric = {0, item->wish, gt_text_of(item->name),
                                                          gt_text_of(item->unit)}});
    }
    return true;
}

static struct plan *new_plan(const char *chip, unsigned sections) {
    struct plan *plan = calloc(1, sizeof *plan);
    const struct gt_wishes wishes = {sections, gt_config.counters.metrics, gt_replay_complain};
    if (!plan) {
        succeeded(GT_CUPTI_OUT_OF_MEMORY);
        return NULL;
    }
    plan->older = newest_plan;
    newest_plan = plan;
    if (!succeeded(gt_catalog_open(&plan->catalog, &cupti, chip)) ||
        !succeeded(gt_selection_make(&plan->selection, &plan->catalog, &wishes))) {
        return NULL;
    }
    if (!plan->selection.count) {
        gt_replay_give_up("none of the metrics exists");
    }
    return plan->selection.count && define_metrics(plan) ? plan : NULL;
}

/* After a failure nothing asks again. */
static struct plan *plan_for(unsigned ordinal, unsigned sections) {
    struct gt_cupti_chip_name name = {.ordinal = ordinal};
    if ((!newest_plan && !load_cupti()) || !succeeded(gt_cupti_chip_name(&cupti, &name))) {
        return NULL;
    }
    struct plan *plan = newest_plan;
    while (plan && strcasecmp(plan->catalog.chip, name.chip) != 0) {
        plan = plan->older;
    }
    return plan ? plan : new_plan(name.chip, sections);
}

static int make_room(const struct gt_selection *selection) {
    struct gt_cupti_data_size size = {.session = session.handle,
                                      .names = selection->counted,
                                      .count = selection->counted_count,
                                      .ranges = MOST_RANGES,
                                      .nodes = MOST_RANGES};
    int result = gt_cupti_data_size(&cupti, &size);
    if (result || !(session.data = calloc(1, size.bytes))) {
        return result ? result : GT_CUPTI_OUT_OF_MEMORY;
    }
    session.data_bytes = size.bytes;
    return gt_cupti_data_clear(&cupti, &(struct gt_cupti_data_clear){.session = session.handle,
                                                                     .bytes = size.bytes,
                                                                     .data = session.data});
}

static int configure(const struct gt_selection *selection) {
    return gt_cupti_configure(&cupti,
                              &(struct gt_cupti_configure){.session = session.handle,
                                                           .config_bytes = selection->config_bytes,
                                                           .config = selection->config,
                                                           .data_bytes = session.data_bytes,
                                                           .data = session.data,
                                                           .range_mode = GT_CUPTI_RANGE_A_KERNEL,
                                                           .replay_mode = GT_CUPTI_REPLAY_KERNELS,
                                                           .ranges = MOST_RANGES,
                                                           .levels = 1,
                                                           .first_level = 1,
                                                           .level = 1});
}

static void close_session(void) {
    succeeded(gt_cupti_disable(&cupti, &(struct gt_cupti_disable){.session = session.handle}));
    free(session.data);
    session.data = NULL;
}

static bool open_session(CUcontext context) {
    const struct gt_selection *selection = &session.plan->selection;
    struct gt_cupti_enable enable = {.context = context};
    if (!succeeded(gt_cupti_enable(&cupti, &enable))) {
        return false;
    }
    session.handle = enable.session;
    bool started =
        succeeded(make_room(selection)) && succeeded(configure(selection)) &&
        succeeded(gt_cupti_start(&cupti, &(struct gt_cupti_start){.session = session.handle}));
    if (!started) {
        close_session();
    }
    return started;
}

/* A stream's context need not be the current one. */
static bool enter(const struct gt_context *context) {
    return gt_cu.push_context(context->handle) == CUDA_SUCCESS;
}

static void leave(void) {
    CUcontext popped;
    gt_cu.pop_context(&popped);
}

static bool settle(const struct gt_context *context) {
    if (!enter(context)) {
        return false;
    }
    bool settled = gt_cu.synchronize() == CUDA_SUCCESS;
    leave();
    return settled;
}

static bool start(const struct gt_context *context, unsigned sections, const void *kernel) {
    if (!enter(context)) {
        return false;
    }
    session.plan = plan_for(context->device->ordinal, sections);
    gt_cu_kernel_load((void *)kernel);
    bool started = session.plan && open_session(context->handle);
    leave();
    return started;
}

static bool has_one_range(void) {
    struct gt_cupti_decode decode = {.session = session.handle};
    struct gt_cupti_count_ranges found = {.data = session.data, .bytes = session.data_bytes};
    if (!succeeded(gt_cupti_decode(&cupti, &decode)) ||
        !succeeded(gt_cupti_count_ranges(&cupti, &found))) {
        return false;
    }
    if (found.ranges != 1 || decode.dropped) {
        gt_replay_give_up(found.ranges
                              ? "a kernel that gtrace did not see ran beside the chosen one; "
                                "choose other launches with -k or -s"
                              : "CUPTI did not see the launch; check that no other "
                                "profiler runs");
    }
    return found.ranges == 1 && !decode.dropped;
}

static bool evaluate(struct plan *plan) {
    const struct gt_selection *selection = &plan->selection;
    struct gt_cupti_evaluate p = {.host = plan->catalog.host,
                                  .data = session.data,
                                  .bytes = session.data_bytes,
                                  .names = selection->counted,
                                  .count = selection->counted_count,
                                  .values = plan->counted};
    if (!has_one_range() || !succeeded(gt_cupti_evaluate(&cupti, &p))) {
        return false;
    }
    for (size_t i = 0, next = 0; i < selection->count; i++) {
        plan->values[i] = selection->items[i].is_counted ? plan->counted[next++] : NAN;
    }
    return true;
}

static struct gt_counts stop(const struct gt_context *context, bool was_launched) {
    struct plan *plan = session.plan;
    bool entered = enter(context);
    if (was_launched && gt_cu.synchronize() != CUDA_SUCCESS) {
        gt_replay_give_up("the kernel failed; `gtrace stats` names the fault");
        was_launched = false;
    }
    bool has_values =
        succeeded(gt_cupti_stop(&cupti, &(struct gt_cupti_stop){.session = session.handle})) &&
        was_launched && evaluate(plan);
    close_session();
    if (entered) {
        leave();
    }
    return (struct gt_counts){plan->selection.passes, has_values ? plan->selection.count : 0,
                              plan->metrics, plan->values};
}

const struct gt_profiler gt_cu_profiler = {gt_cu_kernel_name, settle, start, stop};
