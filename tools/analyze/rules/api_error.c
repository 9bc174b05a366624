/* The api-error rule, which reports calls that failed. After a GPU fault every call fails in the
 * same way, so only the first such call is reported.
 *
 * Libraries also make calls only to learn what works: NCCL asks for kernels that the GPU may lack.
 * The known libraries check their results, so such a probe did no harm if the program went on. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/analyze/rule.h"
#include "tools/analyze/rules/error_remedy.h"
#include "tools/symbols/layers.h"

static const struct gt_rule rule;

const struct gt_finding_kind gt_api_error = {
    .id = "api-error",
    .rule = &rule,
    .cost = GT_COSTS_NO_TIME,
    .remedy = "Check this call's result, and correct the cause.",
};

enum {
    MOST_LISTED = 4,
};

/* The calls to one function that returned the same error. */
struct failure {
    const struct gt_function *function;
    const struct gt_result *result;
    uint64_t count;
};

/* The failed calls of one line. The first failure is the likely cause of the others. A site that
 * is not a line has a source for each kind of failure. */
struct source {
    const struct gt_site *site;
    uint64_t variant, count;
    struct failure failures[MOST_LISTED];
    struct gt_example example;
};

struct state {
    struct gt_idmap sources;
    struct gt_idmap probes; /* the sources of libraries' failed probes since the last launch */
    bool has_faulted;
};

static uint64_t variant_of(const struct gt_function *function, const struct gt_result *result) {
    return gt_hash_bytes(result->code, function->name, strlen(function->name));
}

static void add_failure(struct source *source, const struct gt_call *call) {
    uint64_t variant = variant_of(call->function, call->result);
    for (struct failure *known = source->failures; known < source->failures + MOST_LISTED;
         known++) {
        if (!known->count || variant_of(known->function, known->result) == variant) {
            *known = (struct failure){call->function, call->result, known->count + 1};
            return;
        }
    }
}

static void add_call(void *state, struct gt_subject *subject, const struct gt_call *call) {
    struct state *self = state;
    const struct gt_result *result = call->result;
    enum gt_call_kind kind = call->function->kind;
    if (!result && self->probes.count && (kind == GT_CALL_LAUNCH || kind == GT_CALL_GRAPH)) {
        gt_idmap_clear(&self->probes, free);
    }
    if (!result || result->meaning == GT_MEANS_ANSWER ||
        (result->meaning == GT_MEANS_FAULT && self->has_faulted)) {
        return;
    }
    const struct gt_site *site = gt_sites_find(subject->sites, call->place, NULL);
    /* The line that reports a fault did not cause it, so a fault is kept apart. */
    bool is_of_line = site->is_in_code && result->meaning != GT_MEANS_FAULT;
    uint64_t variant = is_of_line ? 0 : variant_of(call->function, result);
    bool is_probe = kind == GT_CALL_OTHER && result->meaning != GT_MEANS_FAULT && call->place &&
                    gt_is_called_by_library(call->place->stack);
    struct source *source = gt_item_for(is_probe ? &self->probes : &self->sources,
                                        gt_hash_mix(variant, site->index + 1), sizeof *source);
    if (!source->count++) {
        source->site = site;
        source->variant = variant;
        source->example = (struct gt_example){
            .call_id = call->id, .start_ns = call->start_ns, .end_ns = call->end_ns};
    }
    add_failure(source, call);
    self->has_faulted |= result->meaning == GT_MEANS_FAULT;
}

static void report(struct gt_subject *subject, const struct source *source) {
    const struct failure *first = source->failures;
    struct gt_builder evidence = {0};
    uint64_t unlisted = source->count;
    for (const struct failure *each = first; each < first + MOST_LISTED && each->count; each++) {
        gt_builder_printf(&evidence, "%s%s returned %s (%" PRIu64 ") %" PRIu64 " time%s.",
                          each == first ? "" : " ", each->function->name, each->result->name,
                          each->result->code, each->count, each->count == 1 ? "" : "s");
        unlisted -= each->count;
    }
    if (unlisted) {
        gt_builder_printf(&evidence, " %" PRIu64 " more call%s failed in other ways.", unlisted,
                          unlisted == 1 ? "" : "s");
    }
    if (first->result->meaning == GT_MEANS_FAULT) {
        gt_builder_put(&evidence, " The fault is in GPU work that was queued before it.");
    } else if (first->function->kind == GT_CALL_LAUNCH) {
        gt_builder_put(&evidence, " The kernel did not run.");
    }
    gt_report_finding(
        subject,
        (struct gt_finding){.kind = &gt_api_error,
                            .site = source->site,
                            .count = source->count,
                            .example = source->example,
                            .own_remedy = gt_error_remedy(first->function, first->result)},
        source->variant, "%s", gt_builder_text(&evidence));
    gt_builder_free(&evidence);
}

static void report_all(struct gt_subject *subject, struct gt_idmap *sources) {
    size_t position = 0;
    for (const struct source *source; (source = gt_next_item(sources, &position));) {
        report(subject, source);
    }
}

static void finish(void *state, struct gt_subject *subject) {
    struct state *self = state;
    report_all(subject, &self->sources);
    if (!gt_has_succeeded(subject->trace)) {
        report_all(subject, &self->probes);
    }
    gt_idmap_clear(&self->sources, free);
    gt_idmap_clear(&self->probes, free);
}

static const struct gt_rule rule = {
    .state_bytes = sizeof(struct state), .call = add_call, .finish = finish};
