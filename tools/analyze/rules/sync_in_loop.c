/* The sync-in-loop rule. It finds sites in a loop where the host waits for the GPU, and the GPU
 * then runs out of work. Without a wait of length T, the thread would have queued its later work T
 * sooner. So each wait is blamed for the GPU's idle time that follows it, up to T.
 * Of many waits in a row only the first is long, so each also takes over what is left of T. */
#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/analyze/library_call.h"
#include "tools/analyze/rule.h"
#include "tools/symbols/words.h"

static const struct gt_rule rule;

const struct gt_finding_kind gt_sync_in_loop = {
    .id = "sync-in-loop",
    .rule = &rule,
    .cost = GT_COSTS_GPU_TIME,
    .saves = GT_SAVES_IDLE,
    .least_step_share = 0.03, /* a wait takes little effort to remove */
    .remedy =
        "Wait once after the loop, or only every so many rounds; a stream keeps its own order.",
    .in_python = "Read results back only every so many steps, and keep sums on the GPU.",
    .in_jax = "Call float(), print() or block_until_ready() on results only every so many steps, "
              "or on those of the step before.",
    .in_cupy = "Call float(), .get() and synchronize() only every so many steps, and keep sums on "
               "the GPU.",
    .in_pytorch = "Call .item(), .cpu() and synchronize() only every so many steps, and keep sums "
                  "on the GPU.",
};

static const char upload_remedy[] =
    "A copy to the GPU waits for all earlier work. Make the tensor on the GPU or before the loop, "
    "or pin it and copy with non_blocking=True.";
static const char size_remedy[] =
    "The host waits to learn the size of the result, as with a boolean mask. Keep the shape "
    "fixed, with torch.where() or by multiplying by the mask.";
/* The size of these operators' results depends on the data. */
static const char sizing_operators[] =
    "aten::nonzero aten::index aten::_index_put aten::masked_select "
    "aten::unique aten::_unique";

/* The remedies for a wait inside a library function. */
static const char library_remedy[] =
    "The wait is inside a library function. Look for an option that avoids it, or call the "
    "function less often.";
static const char library_upload_remedy[] =
    "A library function copies a tensor to the GPU, which waits for all earlier work. Give it "
    "tensors that are on the GPU already, or pinned ones with non_blocking=True.";
static const struct {
    const char *path, *function, *remedy;
} known_waits[] = {
    {"/amp/grad_scaler.py", "_maybe_opt_step",
     "GradScaler waits to learn whether the gradients overflowed. Create the optimizer with "
     "fused=True, which checks that on the GPU, or use bfloat16, which needs no GradScaler."},
    {"/torch/distributions/distribution.py", "__init__ _validate_sample",
     "A distribution waits to check its arguments. Pass validate_args=False."},
};

enum {
    /* In a longer gap the host does work of its own, and is not only catching up after a wait. */
    LONGEST_SHORT_GAP_NS = 1000 * 1000
};

/* The waits at one site that have the same remedy. */
struct source {
    const struct gt_site *site;
    const char *library_remedy; /* NULL unless they are inside a library function */
    const char *waiter;         /* the function's name */
    struct gt_gain waits;       /* the waits, and the GPU's idle time after them */
    struct gt_rounds rounds;
    uint64_t waited_ns;
    bool uploads, downloads; /* the site also copies to the GPU, or from it */
};

struct wait {
    struct source *source; /* the site to blame; NULL if there has been no wait */
    /* returned_ns is when the waiting call returned. lead_ns is how much more idle time this wait
     * can be blamed for. */
    uint64_t returned_ns, lead_ns;
    uint64_t
        inherited_ns; /* what earlier waits left of their lead_ns; it pays only for short gaps */
    bool is_followed; /* other work has been queued since the wait */
    /* The site and length of this wait alone. They differ from `source` and `lead_ns` if add_wait
     * merged this wait with earlier ones. */
    struct source *own_source;
    uint64_t own_ns;
};

/* A thread's last two waits. The older is kept because work that was queued after it may start on
 * the GPU only after the newest wait has begun. */
struct thread {
    struct wait newest, older;
};

struct state {
    struct gt_idmap sources, threads;
    struct gt_idmap by_origin; /* the sources again, by site and origin */
};

static const char *library_remedy_of(struct gt_sites *sites, const struct gt_origin *origin) {
    const struct gt_python_frame *called = gt_library_call_of(sites, origin);
    if (!called) {
        return NULL;
    }
    for (const struct gt_python_frame *frame = origin->python; frame != called->caller;
         frame = frame->caller) {
        const struct gt_code *code = frame->code;
        for (size_t i = 0; i < sizeof known_waits / sizeof *known_waits; i++) {
            if (strstr(code->file, known_waits[i].path) &&
                gt_words_have(code->name, strlen(code->name), known_waits[i].function)) {
                return known_waits[i].remedy;
            }
        }
    }
    return library_remedy;
}

static struct source *source_of(struct state *self, const struct gt_subject *subject,
                                const struct gt_activity *activity) {
    const struct gt_site *site = activity->site;
    const struct gt_origin *origin = site->is_python ? activity->place->origin : NULL;
    uint64_t key = gt_hash_mix(gt_hash_mix(0, site->index), (uintptr_t)origin);
    struct source *source = gt_idmap_get(&self->by_origin, key);
    if (!source) {
        const char *remedy = library_remedy_of(subject->sites, origin);
        source =
            gt_item_for(&self->sources, gt_hash_mix(gt_hash_mix(0, site->index), (uintptr_t)remedy),
                        sizeof *source);
        source->site = site;
        source->library_remedy = remedy;
        gt_put(&self->by_origin, key, source);
    }
    return source;
}

/* Autograd's threads go on from the thread that called backward(). */
static struct thread *thread_of(struct state *self, const struct gt_activity *activity) {
    const struct gt_origin *origin = activity->place->origin;
    return gt_item_for(&self->threads,
                       origin && origin->backward_thread ? origin->backward_thread->index
                                                         : activity->thread,
                       sizeof(struct thread));
}

/* Records a wait. Waits with no work queued between them, such as a synchronisation and then a
 * blocking copy of the result, are merged, and the site of the longest is blamed for all of
 * them. */
static struct source *add_wait(struct state *self, const struct gt_subject *subject,
                               struct thread *thread, const struct gt_activity *activity) {
    struct source *source = source_of(self, subject, activity);
    const struct wait *last = &thread->older;
    thread->older = thread->newest;
    uint64_t ns = activity->call_end_ns - activity->call_start_ns;
    uint64_t earlier_ns = last->is_followed ? 0 : last->lead_ns;
    /* A wait that happens once, as at the end of warm-up, is not the loop's. */
    bool inherits = last->is_followed && last->source &&
                    (last->source == source || last->source->waits.count > 1);
    source->waiter = activity->function->name;
    source->waited_ns += ns;
    gt_gain_add(&source->waits, activity, 0);
    gt_rounds_add(&source->rounds, subject);
    thread->newest =
        (struct wait){.source = earlier_ns > ns ? last->source : source,
                      .returned_ns = activity->call_end_ns,
                      .lead_ns = earlier_ns + ns,
                      .inherited_ns = last->inherited_ns + (inherits ? last->lead_ns : 0),
                      .is_followed = false,
                      .own_source = source,
                      .own_ns = ns};
    return source;
}

static void add_call(void *state, struct gt_subject *subject, const struct gt_activity *call) {
    if (call->kind == GT_ACTIVITY_SYNC_CALL && !gt_is_from_framework(subject, call)) {
        add_wait(state, subject, thread_of(state, call), call);
    }
}

static void blame(struct wait *wait, struct gt_gap *gap) {
    uint64_t idle_ns = gap->unclaimed_ns + gap->by_use[GT_USE_IN_COPY];
    uint64_t own_ns = gt_min(idle_ns, wait->lead_ns);
    uint64_t inherited_ns =
        gap->ns < LONGEST_SHORT_GAP_NS ? gt_min(idle_ns - own_ns, wait->inherited_ns) : 0;
    wait->source->waits.ns += own_ns + inherited_ns;
    wait->lead_ns -= own_ns;
    wait->inherited_ns -= inherited_ns;
    gap->unclaimed_ns = gt_saturating_sub(gap->unclaimed_ns, own_ns + inherited_ns);
}

/* JAX waits for a result without a GPU call. All that shows is the copy of the result, which
 * another thread makes as soon as the GPU has finished. The wait is taken to begin at the latest
 * launch. */
static void add_hidden_wait(struct state *self, const struct gt_subject *subject,
                            struct thread *thread, const struct gt_activity *copy,
                            struct gt_gap *gap) {
    struct gt_activity wait = *copy;
    wait.call_start_ns = gt_max(subject->latest_launch.call_end_ns, thread->newest.returned_ns);
    wait.call_end_ns = gt_max(copy->end_ns, wait.call_start_ns);
    add_wait(self, subject, thread, &wait)->waiter = "To read a result, the host";
    blame(&thread->newest, gap);
}

static void add_op(void *state, struct gt_subject *subject, const struct gt_activity *op,
                   struct gt_gap *gap) {
    struct state *self = state;
    bool is_from_framework = gt_is_from_framework(subject, op);
    if (is_from_framework && subject->framework != GT_FRAMEWORK_JAX) {
        return;
    }
    struct thread *thread = thread_of(self, is_from_framework ? &subject->latest_launch : op);
    struct wait *wait =
        op->call_start_ns >= thread->newest.returned_ns ? &thread->newest : &thread->older;
    bool is_result = op->kind == GT_ACTIVITY_COPY && op->direction == GT_COPY_DEVICE_TO_HOST &&
                     op->bytes < GT_SMALL_COPY_BYTES;
    bool is_wait = is_result && op->call_may_have_waited;
    if (is_result && is_from_framework && gap->ns < LONGEST_SHORT_GAP_NS) {
        add_hidden_wait(self, subject, thread, op, gap);
        return;
    }
    if (op->kind == GT_ACTIVITY_COPY && op->host_kind && op->site->is_python) {
        struct source *source = source_of(self, subject, op);
        source->uploads |= op->direction == GT_COPY_HOST_TO_DEVICE;
        source->downloads |= op->direction == GT_COPY_DEVICE_TO_HOST;
    }
    if (wait->source && op->call_start_ns >= wait->returned_ns) {
        blame(wait, gap);
        wait->is_followed |= !is_wait;
        if (wait == &thread->older && !is_wait) {
            thread->newest.source = thread->newest.own_source;
            thread->newest.inherited_ns +=
                gt_saturating_sub(thread->newest.lead_ns, thread->newest.own_ns);
            thread->newest.lead_ns = gt_min(thread->newest.lead_ns, thread->newest.own_ns);
        }
    }
    if (is_wait) {
        add_wait(self, subject, thread, op);
    }
}

/* Returns the remedy for a wait that is hidden inside a library function or one of PyTorch's
 * operators, or NULL. */
static const char *remedy_for(const struct source *source) {
    const struct gt_origin *origin = source->waits.example.origin;
    const char *name = origin ? origin->torch_operator : NULL;
    if (source->library_remedy) {
        bool only_uploads = name && source->uploads && !source->downloads;
        return only_uploads ? library_upload_remedy : source->library_remedy;
    }
    if (!name) {
        return NULL;
    }
    return source->downloads ? (gt_words_start(name, sizing_operators) ? size_remedy : NULL)
           : source->uploads ? upload_remedy
                             : NULL;
}

static void finish(void *state, struct gt_subject *subject) {
    struct state *self = state;
    size_t position = 0;
    for (const struct source *source; (source = gt_next_item(&self->sources, &position));) {
        const struct gt_gain *waits = &source->waits;
        if (source->rounds.count >= GT_LOOP_ROUNDS) {
            gt_report_finding(
                subject,
                (struct gt_finding){.kind = &gt_sync_in_loop,
                                    .site = source->site,
                                    .count = waits->count,
                                    .gain_ns = waits->ns,
                                    .example = waits->example,
                                    .own_remedy = remedy_for(source)},
                0, "%s waits %s, for %s each, and each wait costs the GPU %s of idle time.%s",
                source->waiter, gt_times_of(subject, waits->count).text,
                gt_duration_of(source->waited_ns / waits->count).text,
                gt_duration_of(waits->ns / waits->count).text,
                waits->ns > source->waited_ns
                    ? " The waits here are short because earlier ones have emptied the GPU's queue."
                    : "");
        }
    }
    gt_idmap_clear(&self->sources, free);
    gt_idmap_clear(&self->by_origin, NULL);
    gt_idmap_clear(&self->threads, free);
}

static const struct gt_rule rule = {.state_bytes = sizeof(struct state),
                                    .call_starts = add_call,
                                    .op_starts = add_op,
                                    .finish = finish};
