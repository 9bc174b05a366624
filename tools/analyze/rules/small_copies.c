/* The small-copies rule. It finds several small copies in a row, where one larger copy would do. */
#include <inttypes.h>
#include <stdlib.h>

#include "formats/util/hash.h"
#include "tools/analyze/rule.h"
#include "tools/query/namer.h"

static const struct gt_rule rule;

const struct gt_finding_kind gt_small_copies = {
    .id = "small-copies",
    .rule = &rule,
    .cost = GT_COSTS_PROCESS_TIME,
    .saves = GT_SAVES_COPIES | GT_SAVES_IDLE,
    .remedy = "Gather the pieces in one pinned buffer, and copy that once.",
    .in_python = "Stack the pieces into one array and copy that, or make them on the GPU.",
    .in_pytorch = "Stack the pieces into one tensor and copy that, or make them on the GPU.",
};

enum {
    /* At most this much of the gap between two small copies is blamed on them. In a longer gap, the
     * host is doing more than queuing the next copy. */
    LONGEST_GAP_NS = 30 * 1000,
    /* The approximate rate at which the host could gather the small pieces into one buffer and copy
     * that buffer. */
    BYTES_PER_NS = 8,
};

/* The small copies from one site in one direction. */
struct source {
    const struct gt_site *site;
    enum gt_direction direction;
    struct gt_gain followers; /* the copies that directly follow another small copy */
    struct gt_rounds rounds;
    uint64_t count, bytes, adjacent;
};

struct state {
    struct gt_idmap sources;
    struct gt_activity previous; /* the previous operation */
};

static bool is_small_transfer(const struct gt_activity *op) {
    return op->kind == GT_ACTIVITY_COPY && op->host_kind && op->bytes < GT_SMALL_COPY_BYTES;
}

static void add_op(void *state, struct gt_subject *subject, const struct gt_activity *op,
                   struct gt_gap *gap) {
    struct state *self = state;
    const struct gt_activity *previous = &self->previous;
    if (is_small_transfer(op)) {
        struct source *source = gt_item_for(
            &self->sources, gt_hash_mix(op->site->index, op->direction), sizeof *source);
        source->site = op->site;
        source->direction = op->direction;
        source->count++;
        source->bytes += op->bytes;
        gt_rounds_add(&source->rounds, subject);
        if (is_small_transfer(previous) && previous->direction == op->direction &&
            previous->call_id != op->call_id) {
            uint64_t gap_ns = gt_min(gap->ns, LONGEST_GAP_NS);
            gt_gain_add(&source->followers, op,
                        gt_saturating_sub(gap_ns + gt_activity_ns(op),
                                          gap->tracing_ns + op->bytes / BYTES_PER_NS));
            source->adjacent += op->host_address == previous->host_address + previous->bytes &&
                                op->device_address == previous->device_address + previous->bytes;
            gap->unclaimed_ns = gt_saturating_sub(gap->unclaimed_ns, gap_ns);
        }
    }
    self->previous = *op;
}

/* Loading a model also makes many small copies, but only once and from scattered addresses. So
 * copies are reported only if they recur in a loop, or if most are adjacent in memory. */
static void finish(void *state, struct gt_subject *subject) {
    struct state *self = state;
    size_t position = 0;
    for (const struct source *source; (source = gt_next_item(&self->sources, &position));) {
        if (source->rounds.count >= GT_LOOP_ROUNDS || source->adjacent > source->count / 2) {
            gt_report_finding(subject,
                              (struct gt_finding){.kind = &gt_small_copies,
                                                  .site = source->site,
                                                  .count = source->count,
                                                  .bytes = source->bytes,
                                                  .gain_ns = source->followers.ns,
                                                  .example = source->followers.example},
                              source->direction,
                              "%" PRIu64 " %s copies average %s, and %" PRIu64
                              " of them come directly after another.",
                              source->count, gt_direction_name(source->direction),
                              gt_size_of(source->bytes / source->count).text,
                              source->followers.count);
        }
    }
    gt_idmap_clear(&self->sources, free);
}

static const struct gt_rule rule = {
    .state_bytes = sizeof(struct state), .op_starts = add_op, .finish = finish};
