/* Values are stored as varints, so most durations take two bytes. A stored 0 means that a value and
 * its repeat count follow. Each full block goes to the spill, with the offset of the block before
 * it. */
#include "tools/base/distribution.h"

#include <math.h>
#include <stdlib.h>

#include "formats/trace/varint.h"
#include "tools/base/alloc.h"

enum {
    /* The size of the largest entry: a 0, a value and a count. */
    ENTRY_BYTES = 1 + 2 * GT_VARINT_MAX_BYTES,
    FIRST_BLOCK_BYTES = 64,
    BLOCK_BYTES = 4096,
    MOST_BUCKETS = 1 << 14,
};

struct spilled_block {
    uint64_t previous_offset, size;
    uint8_t bytes[BLOCK_BYTES];
};

static void make_room(struct gt_distribution *distribution) {
    if (distribution->capacity < BLOCK_BYTES) {
        distribution->block =
            gt_reserve(distribution->block, &distribution->capacity,
                       distribution->capacity ? 2 * distribution->capacity : FIRST_BLOCK_BYTES, 1);
        return;
    }
    struct spilled_block full = {.previous_offset = distribution->last_offset,
                                 .size = distribution->size};
    memcpy(full.bytes, distribution->block, distribution->size);
    distribution->last_offset = gt_spill_append(distribution->spill, &full, sizeof full);
    distribution->spilled_blocks++;
    distribution->size = 0;
}

static inline void update_sums(struct gt_distribution *distribution, uint64_t value,
                               uint64_t repeats) {
    uint64_t sum;
    distribution->min = value < distribution->min ? value : distribution->min;
    distribution->max = value > distribution->max ? value : distribution->max;
    distribution->total = __builtin_mul_overflow(value, repeats, &sum)
                              ? UINT64_MAX
                              : gt_saturating_add(distribution->total, sum);
    distribution->squares += (unsigned __int128)value * value * repeats;
    distribution->count += repeats;
}

static inline void put_varint(struct gt_distribution *distribution, uint64_t number) {
    distribution->size = (size_t)(gt_varint_put(distribution->block + distribution->size, number) -
                                  distribution->block);
}

static inline bool lacks_room(const struct gt_distribution *distribution) {
    return distribution->spill && distribution->size + ENTRY_BYTES > distribution->capacity;
}

void gt_distribution_add_repeats(struct gt_distribution *distribution, uint64_t value,
                                 uint64_t repeats) {
    repeats = gt_saturating_add(distribution->count, repeats) - distribution->count;
    if (!repeats) {
        return;
    }
    distribution->min = distribution->count ? distribution->min : value;
    update_sums(distribution, value, repeats);
    if (lacks_room(distribution)) {
        make_room(distribution);
    }
    if (distribution->spill) {
        put_varint(distribution, 0);
        put_varint(distribution, value);
        put_varint(distribution, repeats);
    }
}

void gt_distribution_add(struct gt_distribution *distribution, uint64_t value) {
    if (!value || !distribution->count || distribution->count == UINT64_MAX ||
        lacks_room(distribution)) {
        gt_distribution_add_repeats(distribution, value, 1);
        return;
    }
    update_sums(distribution, value, 1);
    if (distribution->spill) {
        __builtin_prefetch(distribution->block + distribution->size + ENTRY_BYTES, 1);
        put_varint(distribution, value);
    }
}

struct gt_distribution gt_distribution_with(const struct gt_distribution *distribution,
                                            uint64_t times, const struct gt_distribution *part,
                                            uint64_t repeats) {
    struct gt_distribution view = *distribution;
    uint64_t count;
    uint64_t total;
    if (__builtin_mul_overflow(view.count, times, &view.count) ||
        __builtin_mul_overflow(view.total, times, &view.total) ||
        __builtin_mul_overflow(part->count, repeats, &count) ||
        __builtin_mul_overflow(part->total, repeats, &total) ||
        __builtin_add_overflow(count, view.count, &count) ||
        __builtin_add_overflow(total, view.total, &total)) {
        return *distribution;
    }
    view.count = count;
    view.total = total;
    view.squares = view.squares * times + part->squares * repeats;
    view.own_repeats = times;
    view.more = part;
    view.more_repeats = repeats;
    return view;
}

/* A histogram of the values from `low` to `low + span`. Each bucket is `1 << shift` wide. */
struct histogram {
    uint64_t low, span;
    unsigned shift;
    uint64_t *counts;
    uint64_t weight; /* what one value adds to a count */
};

static void count_block(struct gt_cursor in, struct histogram histogram) {
    for (uint64_t value; gt_varint_get(&in, &value);) {
        uint64_t repeats = 1;
        if (!value && !(gt_varint_get(&in, &value) && gt_varint_get(&in, &repeats))) {
            return;
        }
        if (value - histogram.low <= histogram.span) {
            histogram.counts[(value - histogram.low) >> histogram.shift] +=
                repeats * histogram.weight;
        }
    }
}

static void count_values(const struct gt_distribution *distribution, struct histogram histogram) {
    struct spilled_block block = {.previous_offset = distribution->last_offset};
    count_block((struct gt_cursor){distribution->block, distribution->block + distribution->size},
                histogram);
    for (uint64_t left = distribution->spilled_blocks;
         left && gt_spill_read(distribution->spill, block.previous_offset, &block, sizeof block);
         left--) {
        count_block((struct gt_cursor){block.bytes, block.bytes + block.size}, histogram);
    }
    if (distribution->more) {
        histogram.weight = distribution->more_repeats;
        count_values(distribution->more, histogram);
    }
}

/* Returns an upper bound on the median's distance from the minimum. By Markov's inequality, that
 * distance is at most twice the mean's. Searching only within the bound leaves out a long tail of
 * large values, so one histogram pass usually finds the median. */
static uint64_t span_of_lower_half(const struct gt_distribution *distribution) {
    uint64_t span = distribution->max - distribution->min;
    if (distribution->total == UINT64_MAX) {
        return span;
    }
    uint64_t to_mean = distribution->total / distribution->count - distribution->min + 1;
    return to_mean < span / 2 ? 2 * to_mean : span;
}

/* Returns the value at index `*rank` in sorted order; `*rank` must be at most half the count. Each
 * pass over the values narrows the search to one bucket of a histogram. On return, `*rank` is the
 * number of equal values that come before that index. */
static uint64_t value_at(const struct gt_distribution *distribution, uint64_t *rank) {
    uint64_t buckets =
        distribution->count < MOST_BUCKETS / 16 ? 16 * distribution->count : MOST_BUCKETS;
    struct histogram histogram = {.low = distribution->min,
                                  .span = span_of_lower_half(distribution),
                                  .weight = distribution->more ? distribution->own_repeats : 1};
    while (histogram.span) {
        histogram.shift = 0;
        while (histogram.span >> histogram.shift >= buckets) {
            histogram.shift++;
        }
        uint64_t last = histogram.span >> histogram.shift;
        histogram.counts = gt_alloc((last + 1) * sizeof *histogram.counts);
        count_values(distribution, histogram);
        uint64_t bucket = 0;
        for (; bucket < last && *rank >= histogram.counts[bucket]; bucket++) {
            *rank -= histogram.counts[bucket];
        }
        free(histogram.counts);
        uint64_t passed = bucket << histogram.shift;
        histogram.low += passed;
        histogram.span =
            bucket < last ? (UINT64_C(1) << histogram.shift) - 1 : histogram.span - passed;
    }
    return histogram.low;
}

double gt_distribution_median(const struct gt_distribution *distribution) {
    uint64_t rank = distribution->count / 2;
    double upper = (double)value_at(distribution, &rank);
    if (distribution->count % 2 || rank) {
        return upper;
    }
    rank = distribution->count / 2 - 1;
    return ((double)value_at(distribution, &rank) + upper) / 2;
}

/* The squared deviations are summed around the mean's integer part, in integers, to avoid
 * cancellation in floating point. */
double gt_distribution_deviation(const struct gt_distribution *distribution) {
    uint64_t whole = distribution->total / distribution->count;
    uint64_t rest = distribution->total % distribution->count;
    unsigned __int128 about_whole =
        distribution->squares - whole * ((unsigned __int128)distribution->total + rest);
    double squares =
        (double)about_whole - (double)rest * (double)rest / (double)distribution->count;
    return distribution->count > 1 && squares > 0
               ? sqrt(squares / (double)(distribution->count - 1))
               : 0;
}

void gt_distribution_free(struct gt_distribution *distribution) {
    free(distribution->block);
    *distribution = (struct gt_distribution){0};
}
