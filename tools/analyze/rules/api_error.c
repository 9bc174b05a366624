/* The api-error rule, which reports calls that failed. After a GPU fault every call fails in the
 * same way, so only the first such call is reported. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/analyze/rule.h"

static const struct gt_rule rule;

const struct gt_finding_kind gt_api_error = {
    .id = "api-error",
    .rule = &rule,
    .cost = GT_COSTS_NO_TIME,
    .remedy = "Check this call's result, and correct the cause.",
};

/* The calls from one site to one function that returned the same error. */
struct source {
    const struct gt_site *site;
    const struct gt_function *function;
    const struct gt_result *result;
    uint64_t count;
    struct gt_example example;
};

struct state {
    struct gt_idmap sources;
    bool has_faulted;
};

static uint64_t variant_of(const struct gt_function *function, const struct gt_result *result) {
    return gt_hash_bytes(result->code, function->name, strlen(function->name));
}

static void add_call(void *state, struct gt_subject *subject, const struct gt_call *call) {
    struct state *self = state;
    const struct gt_result *result = call->result;
    if (!result || result->meaning == GT_MEANS_ANSWER ||
        (result->meaning == GT_MEANS_FAULT && self->has_faulted)) {
        return;
    }
    const struct gt_site *site = gt_sites_find(subject->sites, call->place, NULL);
    struct source *source =
        gt_item_for(&self->sources, gt_hash_mix(variant_of(call->function, result), site->index),
                    sizeof *source);
    if (!source->count) {
        *source = (struct source){
            .site = site,
            .function = call->function,
            .result = result,
            .example = {.call_id = call->id, .start_ns = call->start_ns, .end_ns = call->end_ns}};
    }
    source->count++;
    self->has_faulted |= result->meaning == GT_MEANS_FAULT;
}

static void finish(void *state, struct gt_subject *subject) {
    struct state *self = state;
    size_t position = 0;
    for (const struct source *source; (source = gt_next_item(&self->sources, &position));) {
        gt_report_finding(subject,
                          (struct gt_finding){.kind = &gt_api_error,
                                              .site = source->site,
                                              .count = source->count,
                                              .example = source->example},
                          variant_of(source->function, source->result),
                          "%s returned %s (%" PRIu64 ") %" PRIu64 " time%s.%s",
                          source->function->name, source->result->name, source->result->code,
                          source->count, source->count == 1 ? "" : "s",
                          source->result->meaning == GT_MEANS_FAULT
                              ? " The fault is in GPU work that was queued before it."
                              : "");
    }
    gt_idmap_clear(&self->sources, free);
}

static const struct gt_rule rule = {
    .state_bytes = sizeof(struct state), .call = add_call, .finish = finish};
