#include "tools/base/sample.h"

#include <math.h>
#include <stdlib.h>

#include "tools/base/alloc.h"

void gt_sample_add(struct gt_sample *sample, uint64_t value, bool keep) {
    if (keep) {
        sample->values =
            gt_reserve(sample->values, &sample->capacity, sample->count + 1, sizeof value);
        sample->values[sample->count] = value;
    }
    sample->min = !sample->count || value < sample->min ? value : sample->min;
    sample->max = value > sample->max ? value : sample->max;
    sample->total = value > UINT64_MAX - sample->total ? UINT64_MAX : sample->total + value;
    sample->count++;
}

double gt_sample_mean(const struct gt_sample *sample) {
    return (double)sample->total / (double)sample->count;
}

/* The value that sorting would put at `rank`, found a byte at a time: linear on any input. */
static uint64_t value_at(const struct gt_sample *sample, size_t rank) {
    uint64_t found = 0;
    for (int shift = 56; shift >= 0; shift -= 8) {
        if (!(sample->max >> shift)) {
            continue;
        }
        size_t counts[256] = {0};
        for (size_t i = 0; i < sample->count; i++) {
            uint64_t top = sample->values[i] >> shift;
            counts[top & 0xff] += top >> 8 == found;
        }
        unsigned byte = 0;
        for (; byte < 0xff && rank >= counts[byte]; byte++) {
            rank -= counts[byte];
        }
        found = found << 8 | byte;
    }
    return found;
}

double gt_sample_median(const struct gt_sample *sample) {
    double upper = (double)value_at(sample, sample->count / 2);
    if (sample->count % 2) {
        return upper;
    }
    return ((double)value_at(sample, sample->count / 2 - 1) + upper) / 2;
}

double gt_sample_deviation(const struct gt_sample *sample) {
    double mean = gt_sample_mean(sample);
    double squares = 0;
    for (size_t i = 0; i < sample->count; i++) {
        double distance = (double)sample->values[i] - mean;
        squares += distance * distance;
    }
    return sample->count > 1 ? sqrt(squares / (double)(sample->count - 1)) : 0;
}

void gt_sample_free(struct gt_sample *sample) {
    free(sample->values);
    *sample = (struct gt_sample){0};
}
