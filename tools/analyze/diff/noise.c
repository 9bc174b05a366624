#include "tools/analyze/diff/noise.h"

#include <math.h>
#include <stdlib.h>

#include "formats/util/hash.h"

enum {
    MOST_SHAPES = 1 << 18,
};

/* How much one time may differ between runs: a fraction of the time, plus a fixed amount. */
struct allowance {
    double share, each_ns;
};

/* The allowance for each kind of work. for_waits is for times that depend on the host or on other
 * ranks: calls, copies of pageable memory, and collectives. */
static const struct allowance for_kernels = {0.02, 750}, for_copies = {0.15, 3000},
                              for_waits = {0.5, 5000};
/* Work that ran only once has no standard deviation to measure. Its standard deviation is taken to
 * be its allowance times this factor. */
static const double lone_deviations = 1.5;

/* The calls or operations that have the same name and size, and so should take about the same time.
 * `squares` is the sum of their squared deviations from the mean, kept by Welford's method.
 *
 * A measured time also stands for the inferred ones before it, which multiplies its error.
 * `inferred` counts those since the last measured one, and `weights` sums the squares of the
 * multipliers.
 *
 * The nodes of one graph launch vary together, and count as one time: their mean. `nodes` and
 * `nodes_ns` add up those of the call `launch`. */
struct shape {
    struct gt_noisy_sum *sum;
    double count, mean_ns, squares, lone_variance;
    double inferred, weights;
    uint64_t launch, launches;
    double nodes, nodes_ns;
};

static double allowed_for(struct allowance allowance, double ns) {
    return allowance.share * ns + allowance.each_ns;
}

static struct shape *shape_of(struct gt_noise *noise, struct gt_noisy_sum *sum, uint64_t size,
                              double allowed_ns) {
    uint64_t key = gt_hash_mix((uintptr_t)sum, noise->shapes.count < MOST_SHAPES ? size : 0);
    struct shape *shape = gt_idmap_get(&noise->shapes, key);
    if (!shape) {
        gt_put(&noise->shapes, key, shape = gt_alloc(sizeof *shape));
        shape->sum = sum;
        shape->lone_variance = pow(lone_deviations * allowed_ns, 2);
    }
    return shape;
}

/* Adds a measured time that is the mean of `count` items. */
static void add_measured(struct shape *shape, double ns, double count) {
    double step = ns - shape->mean_ns;
    shape->mean_ns += step / ++shape->count;
    shape->squares += step * (ns - shape->mean_ns);
    shape->weights += (shape->inferred + count) * (shape->inferred + count);
    shape->inferred = 0;
}

static void add_time(struct gt_noise *noise, struct gt_noisy_sum *sum, uint64_t size, double ns,
                     struct allowance allowance, bool is_inferred) {
    double allowed_ns = allowed_for(allowance, ns);
    struct shape *shape = shape_of(noise, sum, size, allowed_ns);
    sum->allowance_ns += is_inferred ? 2 * allowed_ns : allowed_ns;
    if (is_inferred) {
        shape->inferred++;
    } else {
        add_measured(shape, ns, 1);
    }
}

/* A graph's first launch is cold and stands for no other, so it tells nothing of their noise. */
static void end_launch(struct shape *shape) {
    if (shape->nodes > 0 && shape->launches++) {
        add_measured(shape, shape->nodes_ns / shape->nodes, shape->nodes);
    } else {
        shape->sum->variance += shape->nodes * shape->nodes * shape->lone_variance;
    }
    shape->nodes = shape->nodes_ns = 0;
}

/* Estimated nodes get no extra allowance, since the spans of their launches have checked them. */
static void add_nodes(struct gt_noise *noise, struct gt_noisy_sum *sum, uint64_t size,
                      const struct gt_op *op, struct allowance allowance) {
    double runs = (double)gt_op_runs(op);
    double allowed_ns = allowed_for(allowance, (double)gt_op_ns(op) / runs);
    struct shape *shape = shape_of(noise, sum, ~size, allowed_ns);
    sum->allowance_ns += runs * allowed_ns;
    if (shape->launch != op->call.id) {
        end_launch(shape);
        shape->launch = op->call.id;
    }
    if (gt_op_has_span(op)) {
        shape->nodes++;
        shape->nodes_ns += (double)gt_op_ns(op);
    } else {
        shape->inferred += runs;
    }
}

void gt_noise_add_call(struct gt_noise *noise, struct gt_noisy_sum *sum,
                       const struct gt_call *call) {
    gt_group_add(&sum->group, call->end_ns - call->start_ns, noise->spill);
    add_time(noise, sum, 0, (double)(call->end_ns - call->start_ns), for_waits, false);
}

static struct allowance allowance_of(const struct gt_op *op) {
    if (gt_op_host_kind(op) == GT_MEMORY_PAGEABLE || (op->kernel && op->kernel->is_collective)) {
        return for_waits;
    }
    return op->kernel || op->kind == GT_OP_GRAPH ? for_kernels : for_copies;
}

void gt_noise_add_op(struct gt_noise *noise, struct gt_noisy_sum *sum, const struct gt_op *op) {
    gt_group_add_op_time(&sum->group, op, noise->spill);
    sum->unfinished += op->quality == GT_UNFINISHED;
    if (gt_op_has_time(op)) {
        uint64_t size_hash = gt_hash_mix(gt_hash_mix(op->bytes, op->grid[0]),
                                         (uint64_t)op->grid[1] << 32 | op->grid[2]);
        if (op->is_within_launch) {
            add_nodes(noise, sum, size_hash, op, allowance_of(op));
        } else {
            add_time(noise, sum, size_hash, (double)gt_op_ns(op), allowance_of(op),
                     op->quality == GT_INFERRED);
        }
    } else if (op->quality == GT_IN_GRAPH && !op->is_within_launch) {
        sum->in_graphs = gt_saturating_add(sum->in_graphs, op->repeats);
    }
}

static void close_shape(void *value) {
    struct shape *shape = value;
    end_launch(shape);
    shape->sum->variance +=
        (shape->weights + shape->inferred * shape->inferred) *
        (shape->count > 1 ? shape->squares / (shape->count - 1) : shape->lone_variance);
    free(shape);
}

void gt_noise_close(struct gt_noise *noise) {
    gt_idmap_clear(&noise->shapes, close_shape);
}
