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
    /* CUPTI measures each kernel as one "range". Only one is expected, but space for a second
     * reveals any kernel that ran during the measurement without passing through a hook. */
    MAX_RANGES = 2
};

/* The metrics to measure on one model of GPU, and space for their values. */
struct chip_setup {
    struct gt_catalog catalog;
    struct gt_selection selection;
    uint64_t *metrics; /* the id of each selected metric's definition */
    double *values;    /* one for each selected metric; NaN if CUPTI does not count it */
    double *counted;   /* one for each metric that CUPTI counts */
    struct chip_setup *older;
};

static struct gt_cupti cupti;
static struct chip_setup *newest_setup;

/* The profiler is enabled for one launch at a time, because it slows everything that runs
 * meanwhile, and keeps other processes from using the counters. */
static struct {
    struct chip_setup *setup;
    void *handle;
    uint8_t *data;
    size_t data_bytes;
} session;

/* Returns whether a CUPTI call succeeded. If not, it reports the cause and stops the reading of
 * counters. */
static bool succeeded(int result) {
    char text[GT_CUPTI_TEXT_BYTES];
    if (result) {
        gt_replay_give_up(gt_cupti_explain(result, text));
    }
    return !result;
}

/* Returns whether the program uses AddressSanitizer or ThreadSanitizer. CUPTI opens a library with
 * RTLD_DEEPBIND, which makes those sanitizers abort the program. If gtrace itself is built with a
 * sanitizer, this returns false: only the tests use such a build, and they remove that flag. */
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

static bool define_metrics(struct chip_setup *setup) {
    const struct gt_selection *selection = &setup->selection;
    setup->metrics = calloc(selection->count, sizeof *setup->metrics);
    setup->values = calloc(selection->count, sizeof *setup->values);
    setup->counted = calloc(selection->count, sizeof *setup->counted);
    if (!setup->metrics || !setup->values || !setup->counted) {
        return succeeded(GT_CUPTI_OUT_OF_MEMORY);
    }
    for (size_t i = 0; i < selection->count; i++) {
        const struct gt_selected *item = &selection->items[i];
        setup->metrics[i] = gt_define(
            &(struct gt_record){GT_REC_METRIC, .metric = {.wish = item->wish,
                                                          .name = gt_text_of(item->name),
                                                          .unit = gt_text_of(item->unit)}});
    }
    return true;
}

static struct chip_setup *new_setup(const char *chip, unsigned sections) {
    struct chip_setup *setup = calloc(1, sizeof *setup);
    const struct gt_metric_request wishes = {sections, gt_config.counters.metrics,
                                             gt_replay_complain};
    if (!setup) {
        succeeded(GT_CUPTI_OUT_OF_MEMORY);
        return NULL;
    }
    setup->older = newest_setup;
    newest_setup = setup;
    if (!succeeded(gt_catalog_open(&setup->catalog, &cupti, chip)) ||
        !succeeded(gt_selection_make(&setup->selection, &setup->catalog, &wishes))) {
        return NULL;
    }
    if (!setup->selection.count) {
        gt_replay_give_up("none of the metrics exists");
    }
    return setup->selection.count && define_metrics(setup) ? setup : NULL;
}

/* Returns the setup for the device's model of GPU, and creates it on first use. Returns NULL on
 * failure. The list of setups may then hold an incomplete one, but that is never used, because a
 * failure stops the reading of counters. */
static struct chip_setup *setup_for(unsigned ordinal, unsigned sections) {
    struct gt_cupti_chip_name name = {.ordinal = ordinal};
    if ((!newest_setup && !load_cupti()) || !succeeded(gt_cupti_chip_name(&cupti, &name))) {
        return NULL;
    }
    struct chip_setup *setup = newest_setup;
    while (setup && strcasecmp(setup->catalog.chip, name.chip) != 0) {
        setup = setup->older;
    }
    return setup ? setup : new_setup(name.chip, sections);
}

static int allocate_data(const struct gt_selection *selection) {
    struct gt_cupti_data_size size = {.session = session.handle,
                                      .names = selection->counted,
                                      .count = selection->counted_count,
                                      .ranges = MAX_RANGES,
                                      .nodes = MAX_RANGES};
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
                                                           .range_mode = GT_CUPTI_RANGE_PER_KERNEL,
                                                           .replay_mode = GT_CUPTI_REPLAY_KERNELS,
                                                           .ranges = MAX_RANGES,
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
    const struct gt_selection *selection = &session.setup->selection;
    struct gt_cupti_enable enable = {.context = context};
    if (!succeeded(gt_cupti_enable(&cupti, &enable))) {
        return false;
    }
    session.handle = enable.session;
    bool started =
        succeeded(allocate_data(selection)) && succeeded(configure(selection)) &&
        succeeded(gt_cupti_start(&cupti, &(struct gt_cupti_start){.session = session.handle}));
    if (!started) {
        close_session();
    }
    return started;
}

/* Makes the launch's context current. The context of a launch's stream need not be the thread's
 * current context. */
static bool enter(const struct gt_context *context) {
    return gt_cu.push_context(context->handle) == CUDA_SUCCESS;
}

static void leave(void) {
    CUcontext popped;
    gt_cu.pop_context(&popped);
}

static bool synchronize(const struct gt_context *context) {
    if (!enter(context)) {
        return false;
    }
    bool synchronized = gt_cu.synchronize() == CUDA_SUCCESS;
    leave();
    return synchronized;
}

static bool start(const struct gt_context *context, unsigned sections, const void *kernel) {
    if (!enter(context)) {
        return false;
    }
    session.setup = setup_for(context->device->ordinal, sections);
    gt_cu_kernel_load((void *)kernel);
    bool started = session.setup && open_session(context->handle);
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

static bool evaluate(struct chip_setup *setup) {
    const struct gt_selection *selection = &setup->selection;
    struct gt_cupti_evaluate p = {.host = setup->catalog.host,
                                  .data = session.data,
                                  .bytes = session.data_bytes,
                                  .names = selection->counted,
                                  .count = selection->counted_count,
                                  .values = setup->counted};
    if (!has_one_range() || !succeeded(gt_cupti_evaluate(&cupti, &p))) {
        return false;
    }
    for (size_t i = 0, next = 0; i < selection->count; i++) {
        setup->values[i] = selection->items[i].is_counted ? setup->counted[next++] : NAN;
    }
    return true;
}

static struct gt_counts stop(const struct gt_context *context, bool was_launched) {
    struct chip_setup *setup = session.setup;
    bool entered = enter(context);
    if (was_launched && gt_cu.synchronize() != CUDA_SUCCESS) {
        gt_replay_give_up("the kernel failed; `gtrace stats` names the fault");
        was_launched = false;
    }
    bool has_values =
        succeeded(gt_cupti_stop(&cupti, &(struct gt_cupti_stop){.session = session.handle})) &&
        was_launched && evaluate(setup);
    close_session();
    if (entered) {
        leave();
    }
    return (struct gt_counts){.passes = setup->selection.passes,
                              .count = has_values ? setup->selection.count : 0,
                              .metrics = setup->metrics,
                              .values = setup->values};
}

const struct gt_profiler gt_cu_profiler = {
    .name_of = gt_cu_kernel_name,
    .synchronize = synchronize,
    .start = start,
    .stop = stop,
};
