/* The leak rule, which finds memory that was never freed. Libraries and pools keep their memory
 * until exit by design, so their memory is reported only if it keeps growing to the end of the run.
 * The same holds for all the memory of a Python process, and of a process whose trace does not
 * reach a normal exit. A framework's allocator also grows for other reasons than a leak, so its
 * growth is checked against the steps, PyTorch's tensors and the length of the GPU's queue. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/analyze/rule.h"
#include "tools/model/tensors.h"

static const struct gt_rule rule;

const struct gt_finding_kind gt_leak = {
    .id = "leak",
    .rule = &rule,
    .cost = GT_COSTS_NO_TIME,
    .remedy = "Free each block after its last use.",
    .in_python = "Look for arrays that are kept from step to step, as in a list of results.",
    .in_pytorch = "Look for tensors that are kept from step to step, as in a list of losses.",
};

enum {
    GROWTHS = 8,
    /* The GPU's queue has grown if work waits in it 1/QUEUE_PART longer than ever before. */
    QUEUE_PART = 32,
};

/* The allocations of one site, or of all Python lines. Any line may be the one that makes a
 * framework's allocator ask for a block, and the block then serves them all. Pinned
 * memory is a source of its own. */
struct source {
    const struct gt_site *site;
    uint64_t allocations, blocks, bytes, most_bytes;
    struct gt_rounds growths;
    struct gt_milestone *grew_at; /* one for each of `growths` */
    size_t capacity;
    struct gt_example example;
    bool is_pinned;
    uint64_t site_growths; /* how often `site` made Python's memory grow */
};

struct state {
    struct gt_idmap sources;
    struct gt_idmap python_growths; /* by source and site: how often the site made it grow */
    /* The longest that work has waited in the GPU's queue, and when that work was queued. */
    uint64_t queue_ns, queue_grew_ns;
    uint64_t reserved_bytes; /* the most that PyTorch's allocator had, summed over the GPUs */
    bool tensors_peak_late;
    bool ran_out; /* PyTorch's last request failed */
};

/* The site of Python's memory is the line that made it grow most often. */
static void add_python_growth(struct state *self, struct source *source,
                              const struct gt_site *site) {
    uint64_t *count =
        gt_item_for(&self->python_growths, 2 * site->index + source->is_pinned, sizeof *count);
    if (++*count >= source->site_growths) {
        source->site_growths = *count;
        source->site = site;
    }
}

static void add_use(void *state, struct gt_subject *subject, const struct gt_memory_use *use) {
    struct state *self = state;
    const struct gt_site *site = gt_sites_find(subject->sites, use->origin, NULL);
    bool is_pinned = use->pool == GT_POOL_PINNED;
    uint64_t key = 2 * (site->is_python ? 0 : site->index + 1) + is_pinned;
    struct source *source = gt_item_for(&self->sources, key, sizeof *source);
    source->is_pinned = is_pinned;
    source->site = source->site ? source->site : site;
    if (use->change == GT_FREED) {
        source->blocks--;
        source->bytes -= use->changed_bytes;
    } else if (use->change == GT_ALLOCATED) {
        source->allocations++;
        source->blocks++;
        source->bytes += use->changed_bytes;
        if (use->call) {
            source->example = (struct gt_example){.call_id = use->call->id,
                                                  .start_ns = use->call->start_ns,
                                                  .end_ns = use->call->end_ns};
        }
        if (source->bytes > source->most_bytes && gt_rounds_add(&source->growths, subject)) {
            source->grew_at = gt_reserve(source->grew_at, &source->capacity, source->growths.count,
                                         sizeof *source->grew_at);
            source->grew_at[source->growths.count - 1] =
                (struct gt_milestone){.launches = subject->launches, .time_ns = use->time_ns};
            if (site->is_python) {
                add_python_growth(self, source, site);
            }
        }
        source->most_bytes =
            source->bytes > source->most_bytes ? source->bytes : source->most_bytes;
    }
}

static void add_op(void *state, struct gt_subject *subject, const struct gt_op *op) {
    struct state *self = state;
    uint64_t queue_ns = gt_saturating_sub(gt_op_start_ns(op), op->call.end_ns);
    (void)subject;
    if (queue_ns > self->queue_ns + self->queue_ns / QUEUE_PART) {
        self->queue_ns = queue_ns;
        self->queue_grew_ns = op->call.end_ns;
    }
}

static bool is_in_last_quarter(uint64_t number, uint64_t count) {
    return number >= count - count / 4;
}

static void add_tensors(void *state, struct gt_subject *subject, const struct gt_tensors *tensors) {
    struct state *self = state;
    (void)subject;
    self->reserved_bytes += tensors->totals.most_reserved_bytes;
    self->tensors_peak_late |=
        is_in_last_quarter(tensors->peak.record.allocations, tensors->totals.allocations);
    self->ran_out |= tensors->error.record.error > tensors->totals.survived_errors;
}

/* What grows in only a few steps, as in a validation pass, does not grow with the loop. */
static bool grows_in_many_steps(const struct gt_steps *steps, const struct source *source) {
    uint64_t count = 0;
    uint64_t latest = UINT64_MAX;
    for (size_t i = 0; i < source->growths.count && count < GT_LOOP_ROUNDS; i++) {
        const struct gt_loop_step *step = gt_steps_of_call(steps, source->grew_at[i].time_ns);
        if (step && step->phase == GT_STEP_STEADY && step->index != latest) {
            latest = step->index;
            count++;
        }
    }
    return count == GT_LOOP_ROUNDS;
}

/* Returns whether a site's memory keeps growing. A growth is a round of the loop in which the
 * site's allocated bytes reach a new peak. The last GROWTHS growths must all come after start-up,
 * and the very last in the final quarter of the launches. */
static bool keeps_growing(const struct gt_subject *subject, const struct source *source) {
    return source->growths.count >= GROWTHS && source->blocks >= GROWTHS &&
           source->grew_at[source->growths.count - GROWTHS].launches > subject->warm.launches &&
           is_in_last_quarter(source->growths.launches, subject->all_launches) &&
           (!subject->steps || grows_in_many_steps(subject->steps, source));
}

/* Returns whether a source that keeps growing has another reason to than a leak. */
static bool is_explained(const struct state *self, const struct source *source) {
    /* A pinned block is in use until its copy has run, so a longer queue needs more of them. */
    if (source->is_pinned) {
        return source->grew_at[source->growths.count - GROWTHS].time_ns < self->queue_grew_ns;
    }
    /* If the tensors do not grow, only the allocator's cache does. After an error, the
     * out-of-memory rule tells growth from ever larger requests, which blocks cannot show. */
    bool is_pytorchs = self->reserved_bytes > source->most_bytes / 2;
    return source->site->is_python && (self->ran_out || (is_pytorchs && !self->tensors_peak_late));
}

/* A block that is still allocated proves a leak only if the trace covers the whole run up to a
 * normal exit. Otherwise the free may be in the part that is missing. */
static bool saw_the_whole_end(const struct gt_subject *subject) {
    const struct gt_trace *trace = subject->trace;
    return gt_has_succeeded(trace) && !trace->windows &&
           gt_filter_place(subject->filter, trace->origin_ns) == 0 &&
           gt_filter_place(subject->filter, trace->last_ns) == 0;
}

static bool lacks_records(const struct gt_trace *trace) {
    return trace->file.damaged_chunks || trace->file.cut || trace->file.status.lost;
}

static void add_omission(struct gt_subject *subject, bool is_unsure, bool may_be_freed) {
    const struct gt_member *member = subject->trace->member;
    uint64_t leak = gt_omission_bit(&gt_leak);
    if (lacks_records(subject->trace)) {
        gt_unjudged_add(subject->unjudged,
                        (struct gt_omission){.cause = "lost-records", .kinds = leak}, member,
                        "The missing records may have freed any block.");
    } else if (is_unsure) {
        gt_unjudged_add(
            subject->unjudged,
            (struct gt_omission){.cause = "no-stacks", .kinds = leak, .is_partial = true}, member,
            "Some memory was never freed, but without its callers' names a leak cannot "
            "be told from a pool. `gtrace stats -r memory` lists it.");
    } else if (may_be_freed && !subject->filter->has_period) {
        gt_unjudged_add(subject->unjudged,
                        (struct gt_omission){.cause = "no-exit", .kinds = leak, .is_partial = true},
                        member,
                        "The trace does not cover the whole run up to a clean exit, so only memory "
                        "that keeps growing counts.");
    }
}

static void free_source(void *source) {
    free(((struct source *)source)->grew_at);
    free(source);
}

static void finish(void *state, struct gt_subject *subject) {
    struct state *self = state;
    struct gt_idmap *sources = &self->sources;
    size_t position = 0;
    bool is_unsure = false;
    bool may_be_freed = false; /* by a call that came after the trace, or outside its windows */
    for (const struct source *source;
         !lacks_records(subject->trace) && (source = gt_next_item(sources, &position));) {
        const struct gt_site *site = source->site;
        bool grows = keeps_growing(subject, source) && !is_explained(self, source);
        bool is_left = source->blocks && !subject->sites->is_python && saw_the_whole_end(subject);
        bool is_own = site->is_direct && !site->is_pool;
        is_unsure |= !grows && is_left && !site->function && (is_own || site->lacks_stack);
        may_be_freed |=
            !grows && !is_left && source->blocks && is_own && !subject->sites->is_python;
        if (grows || (is_left && is_own && site->function)) {
            gt_report_finding(
                subject,
                (struct gt_finding){.kind = &gt_leak,
                                    .site = site,
                                    .count = source->blocks,
                                    .bytes = source->bytes,
                                    .example = source->example},
                source->is_pinned,
                "%s%s, in %" PRIu64 " of the %" PRIu64 " blocks that %s, was never freed%s.%s",
                gt_size_of(source->bytes).text, source->is_pinned ? " of pinned memory" : "",
                source->blocks, source->allocations,
                site->is_python ? "Python allocated" : "were allocated here",
                !grows                        ? ""
                : subject->filter->has_period ? ", and it grows to the end of the period"
                                              : ", and it grows to the end of the run",
                site->is_python ? " This line asked for more most often; `gtrace stats -r memory` "
                                  "shows which lines hold it."
                                : "");
        }
    }
    add_omission(subject, is_unsure, may_be_freed);
    gt_idmap_clear(sources, free_source);
    gt_idmap_clear(&self->python_growths, free);
}

static const struct gt_rule rule = {.state_bytes = sizeof(struct state),
                                    .op = add_op,
                                    .memory = add_use,
                                    .tensors = add_tensors,
                                    .finish = finish};
