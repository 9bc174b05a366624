#include "tools/collectives/times.h"

#include <math.h>
#include <stdlib.h>

#include "formats/util/hash.h"
#include "tools/collectives/mismatch.h"

enum {
    MOST_SIZES = 32, /* of one kind and type in a communicator */
    RECENT = 5,
    RUN_BYTES = 8 << 20,
};

/* The latest few values of something, to estimate it where it was not measured. */
struct recent {
    double values[RECENT];
    uint64_t count;
};

/* What is known of the calls of one size, whatever their site and whether or not they pass the
 * filter. */
struct size_class {
    struct gt_collective_key key;
    struct recent transfer, moving; /* in nanoseconds for each byte of `weight` */
    struct gt_idmap durations;      /* a struct recent for each rank; in the same unit */
    bool is_counted;
};

/* A row, and those of its calls that came before any like them was timed in all ranks. */
struct tally {
    struct gt_collective_row row;
    struct size_class *class;
    struct backlog {
        uint64_t calls;
        double weight, bytes, bus_bytes, ns, wait_ns;
    } unsplit;
};

/* A share, with what its peers' durations show. */
struct judged {
    struct gt_collective_share share;
    double least_ns; /* how long its batch would have taken without a wait, at most */
    bool is_whole;   /* all its peers were timed, so the last to come is among them */
};

struct summing {
    struct gt_collective_times *times;
    struct gt_struct_map classes;
    struct gt_idmap size_counts; /* by family_of */
    struct gt_spill spill;
    struct gt_sorter *batched;
};

static void remember(struct recent *recent, double value) {
    recent->values[recent->count++ % RECENT] = value;
}

/* Returns the lower median. */
static double typical(const struct recent *recent) {
    size_t count = gt_min(recent->count, RECENT);
    double median = count ? INFINITY : 0;
    for (size_t i = 0; i < count; i++) {
        size_t no_greater = 0;
        for (size_t k = 0; k < count; k++) {
            no_greater += recent->values[k] <= recent->values[i];
        }
        median = 2 * no_greater >= count ? fmin(median, recent->values[i]) : median;
    }
    return median;
}

static double weight_of(uint64_t bytes) {
    return (double)gt_max(bytes, 1);
}

static uint64_t *size_count_of(struct summing *summing, const struct gt_collective_key *key) {
    uint64_t family = gt_hash_mix(gt_hash_mix((uintptr_t)key->comm, key->kind), key->data_type);
    return gt_item_for(&summing->size_counts, family, sizeof(uint64_t));
}

static void merge_sizes(struct gt_collective_key *key) {
    key->bytes = key->bytes ? UINT64_C(1) << (63 - __builtin_clzll(key->bytes)) : 0;
    key->is_merged = true;
}

static struct tally *tally_of(struct summing *summing, const struct gt_collective_share *share) {
    struct gt_collective_key key = {.comm = share->end->comm,
                                    .kind = share->kind,
                                    .data_type = share->data_type,
                                    .bytes = share->bytes};
    uint64_t *sizes = size_count_of(summing, &key);
    if (*sizes > MOST_SIZES) {
        merge_sizes(&key);
    }
    struct size_class *class = gt_struct_map_find_or_add(&summing->classes, &key);
    *sizes += !class->is_counted;
    class->is_counted = true;
    key.site = share->site;
    key.member = summing->times->per_rank ? share->end->member : NULL;
    struct tally *tally = gt_struct_map_find_or_add(&summing->times->rows, &key);
    tally->class = class;
    return tally;
}

/* These two follow nccl-tests. What a rank sends to itself crosses no link. */
static double algorithm_bytes(const struct gt_collective_share *share) {
    switch (share->kind) {
    case GT_COLLECTIVE_ALL_GATHER:
    case GT_COLLECTIVE_REDUCE_SCATTER:
    case GT_COLLECTIVE_ALL_TO_ALL:
    case GT_COLLECTIVE_GATHER:
    case GT_COLLECTIVE_SCATTER:
        return (double)share->bytes * share->end->comm->ranks;
    default:
        return (double)share->bytes;
    }
}

static double bus_bytes(const struct gt_collective_share *share) {
    double ranks = (double)gt_max(share->end->comm->ranks, 1);
    switch (share->kind) {
    case GT_COLLECTIVE_ALL_REDUCE:
        return algorithm_bytes(share) * 2 * (ranks - 1) / ranks;
    case GT_COLLECTIVE_BROADCAST:
    case GT_COLLECTIVE_REDUCE:
        return ranks > 1 ? algorithm_bytes(share) : 0;
    case GT_COLLECTIVE_SEND:
    case GT_COLLECTIVE_RECEIVE:
        return (uint32_t)share->peer != share->end->rank ? algorithm_bytes(share) : 0;
    default:
        return algorithm_bytes(share) * (ranks - 1) / ranks;
    }
}

/* `fraction` is the call's part of its batch. Returns its duration, or 0 if it has none. */
static double add_duration(struct tally *tally, const struct gt_collective_share *share,
                           double fraction) {
    struct gt_collective_row *row = &tally->row;
    struct recent *own = gt_item_for(&tally->class->durations, share->end->rank, sizeof *own);
    double ns = fraction * (double)share->ns;
    if (gt_share_has_span(share)) {
        remember(own, ns / weight_of(share->bytes));
    } else if (share->quality == GT_IN_GRAPH || share->quality == GT_INFERRED) {
        /* Collectives of different sizes may have one kernel, so the kernel's is a poorer guess. */
        ns = own->count ? typical(own) * weight_of(share->bytes) : ns;
    }
    if (!share->is_kept) {
        return ns;
    }
    row->calls++;
    row->bytes = gt_saturating_add(row->bytes, share->bytes);
    row->gpu_ns += ns;
    if (gt_share_has_span(share)) {
        row->spanned_ns += ns;
        row->hidden_ns += fraction * (double)share->hidden_ns;
        row->coverage.doubtful += share->quality == GT_ESTIMATED;
        row->coverage.doubtful_ns +=
            share->quality == GT_ESTIMATED ? (uint64_t)fmin(ns, 0x1p62) : 0;
    } else if (share->state != GT_COLLECTIVE_NO_WORK) {
        ++*(ns > 0 ? &row->coverage.inferred : &row->coverage.missing);
    }
    return ns;
}

static void add_split(struct gt_collective_row *row, const struct backlog *calls,
                      double transfer_ns, double moving_ns) {
    row->transfer_ns += transfer_ns;
    row->wait_ns += fmax(calls->ns - transfer_ns, 0);
    row->moving_ns += moving_ns;
    row->algorithm_bytes += calls->bytes;
    row->bus_bytes += calls->bus_bytes;
}

/* Gives the calls the transfer of the latest ones like them that all ranks timed. */
static void estimate(struct tally *tally) {
    const struct backlog *calls = &tally->unsplit;
    double usual_ns = typical(&tally->class->transfer) * calls->weight;
    double ns = fmin(usual_ns, calls->ns - calls->wait_ns);
    add_split(&tally->row, calls, ns,
              usual_ns > 0 ? ns / usual_ns * typical(&tally->class->moving) * calls->weight : 0);
    tally->row.estimated += calls->calls;
    tally->unsplit = (struct backlog){0};
}

/* The call has `fraction` of its batch's time. It has `of_direction` of the bytes that the batch
 * moves in its direction. */
static void add_call(struct summing *summing, const struct judged *judged, double fraction,
                     double of_direction) {
    const struct gt_collective_share *share = &judged->share;
    struct tally *tally = tally_of(summing, share);
    struct size_class *class = tally->class;
    const struct backlog call = {.weight = weight_of(share->bytes),
                                 .bytes = algorithm_bytes(share),
                                 .bus_bytes = bus_bytes(share),
                                 .ns = add_duration(tally, share, fraction)};
    if (judged->is_whole) {
        remember(&class->transfer, fraction * judged->least_ns / call.weight);
        remember(&class->moving, of_direction * judged->least_ns / call.weight);
    }
    if (!share->is_kept || call.ns <= 0) {
        return;
    }
    if (judged->is_whole) {
        add_split(&tally->row, &call, fraction * judged->least_ns, of_direction * judged->least_ns);
        return;
    }
    struct backlog *unsplit = &tally->unsplit;
    unsplit->calls++;
    unsplit->weight += call.weight;
    unsplit->bytes += call.bytes;
    unsplit->bus_bytes += call.bus_bytes;
    unsplit->ns += call.ns;
    unsplit->wait_ns += fmax(call.ns - fraction * judged->least_ns, 0);
    if (class->transfer.count) {
        estimate(tally);
    }
}

/* The time that `share`'s batch would take if it were as fast as `peer`'s. A smaller batch is not
 * taken to be faster, since much of a short kernel's time does not depend on its size. */
static double as_fast_as(const struct gt_collective_share *share,
                         const struct gt_collective_share *peer) {
    return peer ? (double)peer->ns *
                      fmax(weight_of(share->batch_bytes) / weight_of(peer->batch_bytes), 1)
                : INFINITY;
}

/* The rank that comes last waits for nobody, so its duration is the transfer. That needs no common
 * clock. */
static void add_match(struct summing *summing, const struct gt_match *match) {
    const struct gt_collective_share *shortest = NULL;
    const struct gt_collective_share *fastest = NULL;
    size_t timed = 0;
    for (const struct gt_collective_share *each = match->shares;
         each < match->shares + match->count; each++) {
        if (gt_share_has_span(each)) {
            timed++;
            shortest = !shortest || each->ns < shortest->ns ? each : shortest;
            fastest = !fastest || (double)each->ns / weight_of(each->batch_bytes) <
                                      (double)fastest->ns / weight_of(fastest->batch_bytes)
                          ? each
                          : fastest;
        }
    }
    bool is_whole = timed == match->needed && !gt_match_differs(match);
    for (size_t i = 0; i < match->count; i++) {
        const struct gt_collective_share *share = &match->shares[i];
        double peers_ns = fmin(as_fast_as(share, shortest), as_fast_as(share, fastest));
        const struct judged judged = {
            *share, fmin(peers_ns, gt_share_has_span(share) ? (double)share->ns : INFINITY),
            is_whole};
        if (!share->is_alone) {
            *(struct judged *)gt_sorter_add(summing->batched) = judged;
        } else {
            add_call(summing, &judged, 1, 1);
        }
    }
}

/* A kernel with several sends and receives waits for the last of all their peers. */
static void add_batch(struct summing *summing, struct judged *batch, size_t count) {
    double weights[2] = {0};
    double least_ns = INFINITY;
    bool is_whole = true;
    for (size_t i = 0; i < count; i++) {
        weights[batch[i].share.kind == GT_COLLECTIVE_RECEIVE] += weight_of(batch[i].share.bytes);
        least_ns = fmin(least_ns, batch[i].least_ns);
        is_whole &= batch[i].is_whole;
    }
    for (size_t i = 0; i < count; i++) {
        double weight = weight_of(batch[i].share.bytes);
        batch[i].least_ns = least_ns;
        batch[i].is_whole = is_whole;
        add_call(summing, &batch[i], weight / (weights[0] + weights[1]),
                 weight / weights[batch[i].share.kind == GT_COLLECTIVE_RECEIVE]);
    }
}

static int by_batch(const void *left, const void *right) {
    const struct gt_collective_share *a = left;
    const struct gt_collective_share *b = right;
    return a->batch != b->batch ? gt_compare(a->batch, b->batch)
                                : gt_compare(a->call_id, b->call_id);
}

static void add_batches(struct summing *summing) {
    struct judged *batch = NULL;
    size_t count = 0;
    size_t capacity = 0;
    if (!gt_sorter_sort(summing->batched, by_batch, NULL, NULL)) {
        return;
    }
    for (const struct judged *next; (next = gt_sorter_next(summing->batched));) {
        if (count && next->share.batch != batch->share.batch) {
            add_batch(summing, batch, count);
            count = 0;
        }
        batch = gt_reserve(batch, &capacity, count + 1, sizeof *batch);
        batch[count++] = *next;
    }
    add_batch(summing, batch, count);
    free(batch);
}

static void add_unrecorded(void *user, const struct gt_collective_share *share, uint64_t runs) {
    struct gt_collective_row *row = &tally_of(user, share)->row;
    row->calls = gt_saturating_add(row->calls, runs);
    row->unknown = row->calls;
    row->gpu_ns += (double)share->ns;
    if (gt_share_has_span(share)) {
        row->spanned_ns += (double)share->ns;
        row->hidden_ns += (double)share->hidden_ns;
    } else {
        *(share->ns ? &row->coverage.inferred : &row->coverage.missing) += runs;
    }
}

static void move_row(struct gt_collective_row *into, struct gt_collective_row *from) {
    into->calls += from->calls;
    into->bytes = gt_saturating_add(into->bytes, from->bytes);
    gt_coverage_merge(&into->coverage, &from->coverage);
    into->gpu_ns += from->gpu_ns;
    into->spanned_ns += from->spanned_ns;
    into->hidden_ns += from->hidden_ns;
    into->wait_ns += from->wait_ns;
    into->transfer_ns += from->transfer_ns;
    into->estimated += from->estimated;
    into->unknown += from->unknown;
    into->algorithm_bytes += from->algorithm_bytes;
    into->bus_bytes += from->bus_bytes;
    into->moving_ns += from->moving_ns;
    from->calls = 0;
}

static void finish_rows(struct summing *summing) {
    struct gt_struct_map *rows = &summing->times->rows;
    for (size_t i = 0, count = rows->count; i < count; i++) {
        struct tally *tally = rows->items[i];
        struct gt_collective_key key = tally->row.key;
        if (tally->class->transfer.count) {
            estimate(tally);
        }
        tally->row.unknown += tally->unsplit.calls;
        tally->row.wait_ns += tally->unsplit.wait_ns;
        if (!key.is_merged && *size_count_of(summing, &key) > MOST_SIZES) {
            merge_sizes(&key);
            move_row(gt_struct_map_find_or_add(rows, &key), &tally->row);
        }
    }
}

bool gt_collective_times_read(struct gt_collective_times *times, struct gt_job *job,
                              struct gt_error *error) {
    struct summing summing = {.times = times,
                              .classes = GT_STRUCT_MAP(struct size_class),
                              .spill.memory_bytes = RUN_BYTES};
    summing.batched =
        gt_sorter_new(&summing.spill, sizeof(struct judged), RUN_BYTES / sizeof(struct judged));
    times->rows = (struct gt_struct_map){.key_bytes = sizeof(struct gt_collective_key),
                                         .item_bytes = sizeof(struct tally)};
    times->log.measures_overlap = true;
    times->log.unrecorded = add_unrecorded;
    times->log.user = &summing;
    bool ok = true;
    for (size_t i = 0; ok && i < job->count; i++) {
        ok = gt_collective_log_read(&times->log, &job->members[i], error);
    }
    for (struct gt_match match; ok && gt_collective_log_next(&times->log, &match);) {
        add_match(&summing, &match);
    }
    add_batches(&summing);
    finish_rows(&summing);
    ok = ok && gt_collective_log_check(&times->log, error) && gt_spill_check(&summing.spill, error);
    for (size_t i = 0; i < summing.classes.count; i++) {
        gt_idmap_clear(&((struct size_class *)summing.classes.items[i])->durations, free);
    }
    times->log.user = NULL;
    gt_struct_map_free(&summing.classes);
    gt_idmap_clear(&summing.size_counts, free);
    gt_sorter_free(summing.batched);
    gt_spill_free(&summing.spill);
    return ok;
}

void gt_collective_times_free(struct gt_collective_times *times) {
    gt_struct_map_free(&times->rows);
    gt_collective_log_free(&times->log);
}
