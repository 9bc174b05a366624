/* Keeps the figures of a gt_live_process, from what the model passes to a visitor.
 *
 * The model gives an operation some time after it ran, and in no fixed order. So everything waits
 * in a queue, and is counted in time order once nothing earlier is expected. */
#ifndef GT_TOOLS_LIVE_FIGURES_H
#define GT_TOOLS_LIVE_FIGURES_H

#include "tools/live/gpu_meter.h"
#include "tools/live/queue.h"
#include "tools/query/namer.h"

struct gt_figures {
    struct gt_live_process shown; /* first, so that it can be used as its figures */
    struct gt_calendar calendar;
    /* These hold the texts that `shown` points to. */
    struct gt_sites sites;
    struct gt_namer namer;
    struct gt_names texts;
    bool lacks_start; /* set it before anything is counted, if the process's start was not read */
    /* Sums take in an operation or a wait only once it has ended, so that a later monitor can tell
     * which they hold. */
    bool sums_at_ends;

    /* Private: */
    struct gt_history history;
    struct gt_rows waits;
    size_t gpu_capacity;
    struct gt_time_queue queue;
    struct gt_time_queue endings; /* for `sums_at_ends`: what lasts beyond `counting_until_ns` */
    uint64_t counting_until_ns;
    struct gt_usages usages;
    struct gt_activity activity; /* the one that `usages` is given; most fields stay 0 */
    struct gt_stackless *stackless;
    bool *was_launched; /* by kernel */
    size_t kernel_capacity;
    uint64_t last_wait;
    struct gt_live_thread *threads; /* by index */
    size_t thread_capacity;
    bool is_closed; /* the recording window is */
    struct gt_blocking_call {
        uint64_t start_ns, end_ns;
        enum gt_use use;
    } newest_call;
};

/* `*figures` must be zeroed, and must not be moved. */
void gt_figures_begin(struct gt_figures *figures, const struct gt_member *member,
                      unsigned history_s);

/* Frees what is needed only while a trace is read. Call it before the trace is freed. */
void gt_figures_end_trace(struct gt_figures *figures);
void gt_figures_free(struct gt_figures *figures);

/* Each takes what the matching callback of a gt_visitor gets. The visitor must set `wants_places`
 * and `infers_spans`. */
void gt_figures_add_call(struct gt_figures *figures, const struct gt_call *call);
void gt_figures_add_op(struct gt_figures *figures, const struct gt_op *op);
void gt_figures_add_memory(struct gt_figures *figures, const struct gt_memory_use *use);
void gt_figures_add_tensors(struct gt_figures *figures, const struct gt_tensors *tensors);
void gt_figures_add_window(struct gt_figures *figures, bool opened, uint64_t time_ns);
void gt_figures_add_collective(struct gt_figures *figures, const struct gt_collective *collective);

/* Takes an operation that has no span yet to have run in this period. */
void gt_figures_add_running(struct gt_figures *figures, const struct gt_op *op, uint64_t since_ns,
                            uint64_t until_ns);

/* Adds a step, and sets `last_step_ns` and its kin. */
void gt_figures_add_step(struct gt_figures *figures, uint64_t start_ns, uint64_t end_ns);

/* Counts what has been added from before `until_ns`. */
void gt_figures_count(struct gt_figures *figures, uint64_t until_ns);

/* Brings every GPU's time up to `until_ns`, after gt_figures_count. `open` is the call that has
 * been in progress for longest, or NULL. */
void gt_figures_pass_time(struct gt_figures *figures, uint64_t until_ns,
                          const struct gt_call *open);

struct gt_gpu_meter *gt_figures_gpu(struct gt_figures *figures, const struct gt_device *device);

/* Returns the line of an operation, or the best guess if it has no stack. */
const struct gt_site *gt_figures_site(struct gt_figures *figures, const struct gt_op *op);

/* Returns a copy that lives as long as the figures, or NULL for NULL. */
const char *gt_figures_keep(struct gt_figures *figures, const char *text);

#endif
