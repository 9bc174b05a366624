/* The out-of-memory rule, which explains the latest request that PyTorch's allocator refused on
 * each GPU: who held the memory, and why there was no room. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analyze/rule.h"
#include "tools/model/tensors.h"

static const struct gt_rule rule;

static const char smaller_work[] =
    "Use smaller batches or types, or keep fewer activations: run inference under "
    "torch.no_grad(), and use torch.utils.checkpoint in training.";

const struct gt_finding_kind gt_out_of_memory = {
    .id = "out-of-memory",
    .rule = &rule,
    .cost = GT_COSTS_NO_TIME,
    .is_fatal = true,
    .remedy = smaller_work,
};

const struct gt_finding_kind gt_out_of_memory_caught = {
    .id = "out-of-memory-caught",
    .rule = &rule,
    .cost = GT_COSTS_NO_TIME,
    .remedy = smaller_work,
};

enum {
    NAMED_SITES = 3,
    /* A request is large if it is at least 1/LARGE_PART of what the tensors would hold with it. */
    LARGE_PART = 5,
    /* Growth must be 1/GROWTH_PART of what the tensors hold, and unused memory 1/UNUSED_PART of
     * what is reserved, to be blamed. */
    GROWTH_PART = 4,
    UNUSED_PART = 10,
};

/* What one site held at the error. */
struct share {
    const struct gt_site *site;
    uint64_t bytes, tensors;
    uint64_t grown_bytes, grown_tensors, growing_since_ns;
};

/* The latest error on one GPU. */
struct error {
    const struct gt_device *device;
    struct gt_rec_tensor_totals totals;
    struct gt_rec_snapshot snapshot;
    const struct gt_site *site;
    struct share largest[NAMED_SITES], most_grown;
    uint64_t grown_bytes; /* of all sites */
};

struct state {
    struct gt_idmap errors;
    bool driver_refused; /* some allocation failed in the driver */
    bool has_tensors;
};

static void add_call(void *state, struct gt_subject *subject, const struct gt_call *call) {
    (void)subject;
    ((struct state *)state)->driver_refused |=
        call->result && call->function->kind == GT_CALL_ALLOC;
}

/* Returns whether an origin's tensors were piling up. Activations are not, because there were as
 * many in earlier steps. Weights are not, because their rise ended long ago. */
static bool is_growing(const struct gt_rec_holder *holder, const struct gt_rec_snapshot *snapshot) {
    return holder->tensors >= GT_LOOP_ROUNDS && holder->tensors / 2 >= holder->earlier_tensors &&
           gt_saturating_sub(snapshot->allocations, holder->rise_end) <=
               gt_saturating_sub(holder->rise_end, holder->rise_start) / 2;
}

static bool holds_more(const struct share *a, const struct share *b) {
    return a->bytes != b->bytes ? a->bytes > b->bytes
                                : b->site && strcmp(a->site->text, b->site->text) < 0;
}

static void rank(struct error *error, struct share share) {
    error->grown_bytes += share.grown_bytes;
    if (share.grown_bytes > error->most_grown.grown_bytes) {
        error->most_grown = share;
    }
    for (size_t i = 0; i < NAMED_SITES && share.site; i++) {
        if (holds_more(&share, &error->largest[i])) {
            struct share lesser = error->largest[i];
            error->largest[i] = share;
            share = lesser;
        }
    }
}

static void add_tensors(void *state, struct gt_subject *subject, const struct gt_tensors *tensors) {
    const struct gt_snapshot *snapshot = &tensors->error;
    struct gt_idmap shares = {0};
    size_t position = 0;
    ((struct state *)state)->has_tensors = true;
    if (!snapshot->record.id) {
        return;
    }
    struct error *error =
        gt_item_for(&((struct state *)state)->errors, tensors->device->ordinal, sizeof *error);
    *error = (struct error){.device = tensors->device,
                            .totals = tensors->totals,
                            .snapshot = snapshot->record,
                            .site = gt_sites_find(subject->sites, snapshot->place, NULL)};
    for (const struct gt_holder *holder; (holder = gt_next_item(&snapshot->holders, &position));) {
        const struct gt_site *site = gt_sites_find(subject->sites, holder->place, NULL);
        struct share *share = gt_item_for(&shares, site->index, sizeof *share);
        share->site = site;
        share->bytes += holder->record.bytes;
        share->tensors += holder->record.tensors;
        if (is_growing(&holder->record, &snapshot->record)) {
            share->growing_since_ns =
                gt_min(share->grown_tensors ? share->growing_since_ns : UINT64_MAX,
                       holder->record.rise_start_ns);
            share->grown_bytes += holder->record.bytes;
            share->grown_tensors += holder->record.tensors;
        }
    }
    position = 0;
    for (const struct share *share; (share = gt_next_item(&shares, &position));) {
        rank(error, *share);
    }
    gt_idmap_clear(&shares, free);
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* Appends the cause, and returns its remedy, or NULL if that is the usual one. */
static const char *add_cause(struct gt_builder *text, const struct error *error) {
    const struct gt_rec_snapshot *at = &error->snapshot;
    uint64_t unused_bytes = gt_saturating_sub(at->reserved_bytes, at->bytes);
    /* The request would have fitted in what the allocator had, then or earlier. */
    bool is_fragmented =
        unused_bytes >= gt_max(at->reserved_bytes / UNUSED_PART, at->request_bytes / 2) &&
        at->bytes + at->request_bytes <=
            gt_max(at->reserved_bytes, error->totals.most_reserved_bytes);
    bool has_grown = error->most_grown.site && error->grown_bytes >= at->bytes / GROWTH_PART &&
                     error->grown_bytes >= at->request_bytes;
    if (has_grown && (!is_fragmented || error->grown_bytes >= unused_bytes)) {
        const struct share *grown = &error->most_grown;
        gt_builder_printf(
            text, " The cause is growth: %s piled up %s in %" PRIu64 " tensors over the last %s.",
            grown->site->text, gt_size_of(grown->grown_bytes).text, grown->grown_tensors,
            gt_duration_of(gt_saturating_sub(at->host_ns, grown->growing_since_ns)).text);
        return "Find what keeps that line's tensors alive, such as a list of outputs, or of "
               "losses without .detach(). If they are the weights or activations of one pass, "
               "use a smaller model or batch.";
    }
    if (is_fragmented) {
        gt_builder_printf(text,
                          " The cause is fragmentation: %s was reserved and unused, but in no "
                          "piece that could serve the request.",
                          gt_size_of(unused_bytes).text);
        return "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or pad the inputs to a few "
               "sizes. Memory that a CUDA graph or another stream keeps cannot be used either.";
    }
    if (at->request_bytes < at->bytes / (LARGE_PART - 1)) {
        gt_builder_put(text, " The memory was full of tensors in use, with no sign of growth, "
                             "fragmentation or one large request.");
        return NULL;
    }
    gt_builder_put(text, " The cause is one large request");
    if (at->larger_requests >= GT_LOOP_ROUNDS) {
        gt_builder_printf(text, ": this line's requests had grown %" PRIu64 " times, from %s",
                          at->larger_requests, gt_size_of(at->first_request_bytes).text);
    }
    gt_builder_put(text, ".");
    return "Limit the size of the batch or sequence, or have this line work on it in pieces.";
}

static void add_holders(struct gt_builder *text, const struct error *error) {
    for (size_t i = 0; i < NAMED_SITES && error->largest[i].site; i++) {
        const struct share *share = &error->largest[i];
        gt_builder_printf(text, "%s %s held %s in %" PRIu64 " tensor%s", i ? ";" : "",
                          share->site->text, gt_size_of(share->bytes).text, share->tensors,
                          plural(share->tensors));
    }
    gt_builder_put(text, error->largest[0].site ? "." : "");
}

/* Says what set the limit, if the GPU has clearly more memory than the allocator needed. */
static void add_limit(struct gt_builder *text, const struct error *error, bool driver_refused,
                      const struct gt_trace *trace) {
    uint64_t gpu_bytes = error->device->properties->memory_bytes;
    bool has_every_call = !trace->windows && !trace->file.status.lost &&
                          !trace->file.damaged_chunks && !trace->file.first_frame &&
                          !gt_member_has_period(trace->member);
    if (!driver_refused && has_every_call) {
        gt_builder_printf(text,
                          " The driver refused nothing, so the limit was the allocator's own cap "
                          "(set_per_process_memory_fraction); the GPU has %s.",
                          gt_size_of(gpu_bytes).text);
    } else if (error->snapshot.reserved_bytes + error->snapshot.request_bytes <
               gpu_bytes - gpu_bytes / 10) {
        gt_builder_printf(text,
                          " The GPU has %s, so a cap, another library or another process kept "
                          "the rest from it.",
                          gt_size_of(gpu_bytes).text);
    }
}

static bool was_caught(const struct error *error, const struct gt_trace *trace) {
    return error->totals.survived_errors >= error->snapshot.error || gt_has_succeeded(trace);
}

static void add_outcome(struct gt_builder *text, const struct error *error,
                        const struct gt_trace *trace) {
    if (error->snapshot.error > 1) {
        gt_builder_printf(text, " This was the last of %" PRIu64 " such errors.",
                          error->snapshot.error);
    }
    if (was_caught(error, trace)) {
        gt_builder_put(text, " The program went on, so it or a library caught the error.");
    } else if (trace->file.status.ending == GT_ENDING_EXIT) {
        gt_builder_printf(text, " The process then exited with status %u.",
                          (unsigned)trace->file.status.code);
    }
}

static void finish(void *state, struct gt_subject *subject) {
    struct state *self = state;
    size_t position = 0;
    if (subject->framework == GT_FRAMEWORK_PYTORCH && !self->has_tensors) {
        uint64_t kinds =
            gt_omission_bit(&gt_out_of_memory) | gt_omission_bit(&gt_out_of_memory_caught);
        gt_unjudged_add(subject->unjudged,
                        (struct gt_omission){.cause = "no-tensors", .kinds = kinds},
                        subject->trace->member,
                        "The trace has no record of PyTorch's allocator, as with "
                        "--python-backtrace=none or an older gtrace.");
    }
    for (const struct error *error; (error = gt_next_item(&self->errors, &position));) {
        const struct gt_rec_snapshot *at = &error->snapshot;
        struct gt_builder text = {0};
        const char *remedy = add_cause(&text, error);
        add_holders(&text, error);
        add_limit(&text, error, self->driver_refused, subject->trace);
        add_outcome(&text, error, subject->trace);
        bool is_caught = was_caught(error, subject->trace);
        gt_report_finding(
            subject,
            (struct gt_finding){.kind = is_caught ? &gt_out_of_memory_caught : &gt_out_of_memory,
                                .site = error->site,
                                .count = at->error,
                                .bytes = at->request_bytes,
                                .example = {.start_ns = at->host_ns, .end_ns = at->host_ns},
                                .own_remedy = remedy},
            0,
            "PyTorch could not allocate %s on GPU %" PRIu64
            ", where tensors held %s of the %s that it had reserved.%s",
            gt_size_of(at->request_bytes).text, error->device->number, gt_size_of(at->bytes).text,
            gt_size_of(at->reserved_bytes).text, gt_builder_text(&text));
        gt_builder_free(&text);
    }
    gt_idmap_clear(&self->errors, free);
}

static const struct gt_rule rule = {.state_bytes = sizeof(struct state),
                                    .call = add_call,
                                    .tensors = add_tensors,
                                    .finish = finish};
