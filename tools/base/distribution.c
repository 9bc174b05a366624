/* Values are kept as varints, so most durations take two bytes. A 0 is followed by a value and its
 * repeats. Each full block goes to the spill, with a link to the one before it. */
#include "tools/base/distribution.h"

#include <math.h>
#include <stdlib.h>

#include "formats/trace/varint.h"
#include "tools/base/alloc.h"

enum {
    ENTRY_BYTES = 1 + 2 * GT_VARINT_MAX_BYTES, /* at most */
    FIRST_BLOCK_BYTES = 64,
    BLOCK_BYTES = 4096,
    MOST_BUCKETS = 1 << 14,
};

struct spilled_block {
    uint64_t previous_offset, size;
    uint8_t bytes[BLOCK_BYTES];
};

static void make_room(struct gt_distribution *sample) {
    if (sample->capacity < BLOCK_BYTES) {
        sample->block = gt_reserve(sample->block, &sample->capacity,
                                   sample->capacity ? 2 * sample->capacity : FIRST_BLOCK_BYTES, 1);
        return;
    }
    struct spilled_block full = {.previous_offset = sample->last_offset, .size = sample->size};
    memcpy(full.bytes, sample->block, sample->size);
    sample->last_offset = gt_spill_append(sample->spill, &full, sizeof full);
    sample->spilled_blocks++;
    sample->size = 0;
}

static inline void note(struct gt_distribution *sample, uint64_t value, uint64_t repeats) {
    uint64_t sum;
    sample->min = value < sample->min ? value : sample->min;
    sample->max = value > sample->max ? value : sample->max;
    sample->total = __builtin_mul_overflow(value, repeats, &sum)
                        ? UINT64_MAX
                        : gt_capped_sum(sample->total, sum);
    sample->squares += (unsigned __int128)value * value * repeats;
    sample->count += repeats;
}

static inline void keep(struct gt_distribution *sample, uint64_t number) {
    sample->size = (size_t)(gt_varint_put(sample->block + sample->size, number) - sample->block);
}

static inline bool lacks_room(const struct gt_distribution *sample) {
    return sample->spill && sample->size + ENTRY_BYTES > sample->capacity;
}

void gt_distribution_add_repeats(struct gt_distribution *sample, uint64_t value, uint64_t repeats) {
    repeats = gt_capped_sum(sample->count, repeats) - sample->count;
    if (!repeats) {
        return;
    }
    sample->min = sample->count ? sample->min : value;
    note(sample, value, repeats);
    if (lacks_room(sample)) {
        make_room(sample);
    }
    if (sample->spill) {
        keep(sample, 0);
        keep(sample, value);
        keep(sample, repeats);
    }
}

void gt_distribution_add(struct gt_distribution *sample, uint64_t value) {
    if (!value || !sample->count || sample->count == UINT64_MAX || lacks_room(sample)) {
        gt_distribution_add_repeats(sample, value, 1);
        return;
    }
    note(sample, value, 1);
    if (sample->spill) {
        __builtin_prefetch(sample->block + sample->size + ENTRY_BYTES, 1);
        keep(sample, value);
    }
}

/* Of the values from `low` to `low + span`. */
struct histogram {
    uint64_t low, span;
    unsigned shift;
    uint64_t *counts;
};

static void count_block(struct gt_cursor in, struct histogram histogram) {
    for (uint64_t value; gt_varint_get(&in, &value);) {
        uint64_t repeats = 1;
        if (!value && !(gt_varint_get(&in, &value) && gt_varint_get(&in, &repeats))) {
            return;
        }
        if (value - histogram.low <= histogram.span) {
            histogram.counts[(value - histogram.low) >> histogram.shift] += repeats;
        }
    }
}

static void count_values(const struct gt_distribution *sample, struct histogram histogram) {
    struct spilled_block block = {.previous_offset = sample->last_offset};
    count_block((struct gt_cursor){sample->block, sample->block + sample->size}, histogram);
    for (uint64_t left = sample->spilled_blocks;
         left && gt_spill_read(sample->spill, block.previous_offset, &block, sizeof block);
         left--) {
        count_block((struct gt_cursor){block.bytes, block.bytes + block.size}, histogram);
    }
}

/* No more than half of the values can be over twice as far above the least as the mean is. That
 * leaves out the long tail, and so one pass mostly finds the median. */
static uint64_t span_of_lower_half(const struct gt_distribution *sample) {
    uint64_t span = sample->max - sample->min;
    if (sample->total == UINT64_MAX) {
        return span;
    }
    uint64_t to_mean = sample->total / sample->count - sample->min + 1;
    return to_mean < span / 2 ? 2 * to_mean : span;
}

/* The value that sorting would put at `*rank`, which is at most half the count. Each pass narrows
 * the range to one bucket. Leaves in `*rank` how many equal values come before that one. */
static uint64_t value_at(const struct gt_distribution *sample, uint64_t *rank) {
    uint64_t buckets = sample->count < MOST_BUCKETS / 16 ? 16 * sample->count : MOST_BUCKETS;
    struct histogram histogram = {.low = sample->min, .span = span_of_lower_half(sample)};
    while (histogram.span) {
        histogram.shift = 0;
        while (histogram.span >> histogram.shift >= buckets) {
            histogram.shift++;
        }
        uint64_t last = histogram.span >> histogram.shift;
        histogram.counts = gt_alloc((last + 1) * sizeof *histogram.counts);
        count_values(sample, histogram);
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

double gt_distribution_median(const struct gt_distribution *sample) {
    uint64_t rank = sample->count / 2;
    double upper = (double)value_at(sample, &rank);
    if (sample->count % 2 || rank) {
        return upper;
    }
    rank = sample->count / 2 - 1;
    return ((double)value_at(sample, &rank) + upper) / 2;
}

/* Taken about the mean's whole part, in integers, so that nothing cancels in floating point. */
double gt_distribution_deviation(const struct gt_distribution *sample) {
    uint64_t whole = sample->total / sample->count;
    uint64_t rest = sample->total % sample->count;
    unsigned __int128 about_whole =
        sample->squares - whole * ((unsigned __int128)sample->total + rest);
    double squares = (double)about_whole - (double)rest * (double)rest / (double)sample->count;
    return sample->count > 1 && squares > 0 ? sqrt(squares / (double)(sample->count - 1)) : 0;
}

void gt_distribution_free(struct gt_distribution *sample) {
    free(sample->block);
    *sample = (struct gt_distribution){0};
}
