/* The rule that reads hardware counters. It reports the bank-conflicts finding, and collects each
 * measured kernel's throughputs, from which bound.c decides what limits the kernel. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/counters/sections.h"
#include "tools/analyze/rule.h"
#include "tools/base/demangle.h"
#include "tools/model/launch_figures.h"
#include "tools/symbols/layers.h"

static const struct gt_rule rule;

const struct gt_finding_kind gt_bank_conflicts = {
    .id = "bank-conflicts",
    .rule = &rule,
    .cost = GT_COSTS_GPU_TIME,
    .is_exact = true,
    .remedy = "Have a warp's threads touch consecutive 4-byte words of shared memory, or pad each "
              "row by one element, as in tile[32][33].",
};

/* A launch's bank conflicts count only if they are at least this fraction of its accesses to shared
 * memory. A smaller number may be noise, because the hardware counter also includes occasional
 * clashes with other memory accesses. */
static const double least_conflict_share = 0.25;
/* A launch's bank conflicts count only if they cost at least this fraction of its time. */
static const double least_cost = 0.1;

/* The launches of one kernel. */
struct source {
    const struct gt_kernel *kernel;
    uint64_t timed_ns; /* the time of the launches that have a span rather than counters */
    uint64_t launches, ns;

    struct gt_bound bound; /* sums of percentage times duration; report_bound averages them */
    struct gt_kernel_roofline *roofline;

    struct gt_gain gain;
    uint64_t checked_ns, worst_gain_ns;
    double conflicts, wavefronts;
    const struct gt_site *site;
};

struct state {
    struct gt_idmap sources;
    uint64_t kernel_ns;
};

static struct source *source_of(struct state *self, const struct gt_kernel *kernel) {
    struct source *source = gt_item_for(&self->sources, kernel->index + 1, sizeof *source);
    source->kernel = kernel;
    return source;
}

static void add_op(void *state, struct gt_subject *subject, const struct gt_op *op) {
    struct state *self = state;
    (void)subject;
    if (op->kernel && (gt_op_has_span(op) || op->is_within_launch)) {
        source_of(self, op->kernel)->timed_ns += gt_op_ns(op);
        self->kernel_ns += gt_op_ns(op);
    }
}

static double percent_of(const struct gt_measurement *measurement, const char *name) {
    double percent = gt_measurement_number(measurement, name);
    return percent >= 0 && percent <= 1000 ? percent : NAN;
}

/* Adds what could explain a low throughput. */
static void add_latency(struct gt_bound *sum, const struct gt_measurement *measurement, double ns) {
    static const char *const metrics[GT_STALL_COUNT][2] = {
        [GT_STALL_WRITES] = {GT_METRIC_STALL(drain)},
        [GT_STALL_LOADS] = {GT_METRIC_STALL(long_scoreboard), GT_METRIC_STALL(lg_throttle)},
        [GT_STALL_SHARED] = {GT_METRIC_STALL(short_scoreboard), GT_METRIC_STALL(mio_throttle)},
        [GT_STALL_BARRIERS] = {GT_METRIC_STALL(barrier), GT_METRIC_STALL(membar)},
    };
    const struct gt_launch_figures figures = gt_launch_figures_of(measurement->launch);
    double waves = figures.values[GT_FIGURE_WAVES];
    double cycles = gt_measurement_number(measurement, GT_METRIC_WARP_CYCLES);
    sum->first_wave += 100 * (waves > 1 ? 1 : waves) * ns;
    sum->occupancy += figures.values[GT_FIGURE_OCCUPANCY] * ns;
    sum->achieved += percent_of(measurement, GT_METRIC_OCCUPANCY) * ns;
    for (int stall = 0; stall < GT_STALL_COUNT; stall++) {
        for (int i = 0; i < 2 && metrics[stall][i]; i++) {
            double stalled = gt_measurement_number(measurement, metrics[stall][i]);
            sum->stalls[stall] += cycles > 0 ? 100 * stalled / cycles * ns : NAN;
        }
    }
}

static void add_throughputs(struct gt_bound *sum, const struct gt_measurement *measurement,
                            uint64_t ns) {
    double compute = percent_of(measurement, GT_METRIC_COMPUTE);
    double memory = percent_of(measurement, GT_METRIC_MEMORY);
    if (!isnan(compute + memory)) {
        sum->launches++;
        sum->ns += ns;
        sum->compute += compute * (double)ns;
        sum->memory += memory * (double)ns;
        sum->dram += percent_of(measurement, GT_METRIC_DRAM) * (double)ns;
        sum->l2 += percent_of(measurement, GT_METRIC_L2) * (double)ns;
        add_latency(sum, measurement, (double)ns);
    }
}

/* Estimates what bank conflicts cost one launch. Each conflict occupies a multiprocessor's shared
 * memory for one cycle. The estimate is capped, because without conflicts the kernel would still
 * need its time for DRAM and arithmetic. */
static void add_conflicts(struct source *source, struct gt_subject *subject,
                          const struct gt_measurement *measurement, uint64_t ns) {
    const struct gt_op *launch = measurement->launch;
    double conflicts = gt_measurement_number(measurement, GT_METRIC_LOAD_CONFLICTS) +
                       gt_measurement_number(measurement, GT_METRIC_STORE_CONFLICTS);
    double wavefronts = gt_measurement_number(measurement, GT_METRIC_WAVEFRONTS);
    double cycles = gt_measurement_number(measurement, GT_METRIC_ACTIVE_CYCLES);
    if (!(conflicts >= 0 && wavefronts >= 0 && cycles > 0)) {
        return;
    }
    double needed =
        fmax(percent_of(measurement, GT_METRIC_COMPUTE), percent_of(measurement, GT_METRIC_DRAM));
    double cost = fmin(conflicts / cycles, isnan(needed) ? 1 : 1 - needed / 100);
    source->checked_ns += ns;
    if (cost < least_cost || conflicts < least_conflict_share * wavefronts) {
        return;
    }
    uint64_t gain_ns = (uint64_t)(cost * (double)ns);
    source->conflicts += conflicts;
    source->wavefronts += fmax(wavefronts, conflicts);
    source->gain.count++;
    source->gain.ns += gain_ns;
    if (gain_ns >= source->worst_gain_ns) {
        source->worst_gain_ns = gain_ns;
        source->site = gt_sites_find(subject->sites, launch->call.place, launch->kernel);
    }
}

static void add_measurement(void *state, struct gt_subject *subject,
                            const struct gt_measurement *measurement) {
    struct state *self = state;
    double duration_ns = gt_measurement_number(measurement, GT_METRIC_DURATION);
    if (!(duration_ns >= 1 && duration_ns < 1e15)) {
        return;
    }
    uint64_t ns = (uint64_t)duration_ns;
    struct source *source = source_of(self, measurement->launch->kernel);
    source->launches++;
    source->ns += ns;
    self->kernel_ns += ns;
    add_throughputs(&source->bound, measurement, ns);
    add_conflicts(source, subject, measurement, ns);
    gt_kernel_roofline_add(&source->roofline, measurement, ns);
}

static void report_bound(struct gt_subject *subject, const struct source *source) {
    struct gt_bound bound = source->bound;
    double *const sums[] = {&bound.compute,    &bound.memory,    &bound.dram,    &bound.l2,
                            &bound.first_wave, &bound.occupancy, &bound.achieved};
    for (size_t i = 0; i < sizeof sums / sizeof *sums; i++) {
        *sums[i] /= (double)bound.ns;
    }
    for (int stall = 0; stall < GT_STALL_COUNT; stall++) {
        bound.stalls[stall] /= (double)bound.ns;
    }
    bound.member = subject->trace->member;
    bound.kernel = gt_demangle_full(source->kernel->name);
    bound.roofline = source->roofline ? &source->roofline->mean : NULL;
    gt_bounds_add(subject->bounds, bound);
}

/* Reports a kernel's bank conflicts. Its launches without counters are assumed to lose the same
 * fraction of their time as its measured launches. */
static void report_conflicts(struct gt_subject *subject, const struct source *source) {
    const char *mangled = source->kernel->name;
    double cost = (double)source->gain.ns / (double)source->checked_ns;
    double gain_ns = fmin(cost * ((double)source->ns + (double)source->timed_ns), 1e18);
    char *name = gt_demangle_scoped(mangled);
    gt_report_finding(subject,
                      (struct gt_finding){.kind = &gt_bank_conflicts,
                                          .site = source->site,
                                          .count = source->gain.count,
                                          .gain_ns = (uint64_t)gain_ns},
                      gt_hash_bytes(GT_HASH_START, mangled, strlen(mangled)),
                      "%s has %.0f bank conflicts in %" PRIu64 " measured launch%s: %.0f%% of its "
                      "passes through shared memory are repeats, which take about %.0f%% of its "
                      "time.",
                      name, source->conflicts, source->gain.count,
                      source->gain.count == 1 ? "" : "es",
                      100 * source->conflicts / source->wavefronts, 100 * cost);
    free(name);
}

static void finish(void *state, struct gt_subject *subject) {
    struct state *self = state;
    bool lacks_bound = false;
    bool lacks_conflicts = false;
    bool has_counters = false;
    size_t position = 0;
    if (gt_trace_has_replays(subject->trace)) {
        subject->base.ns = subject->base.shares_ns[GT_SHARE_KERNELS] = self->kernel_ns;
    }
    for (const struct source *source; (source = gt_next_item(&self->sources, &position));) {
        lacks_bound |= source->launches && !source->bound.ns;
        lacks_conflicts |= source->launches && !source->checked_ns;
        has_counters |= source->checked_ns > 0;
        if (source->roofline) {
            gt_rooflines_add(&subject->bounds->rooflines, source->roofline, subject->trace->member,
                             source->kernel->name);
        }
        if (source->bound.ns) {
            report_bound(subject, source);
        }
        if (source->gain.count && !gt_is_library_kernel(source->kernel->name)) {
            report_conflicts(subject, source);
        }
    }
    if (lacks_bound) {
        gt_notes_add_text(subject->notes, subject->trace->member->path,
                          "it lacks the counters that show a kernel's bound; read them with "
                          "--set detailed");
    }
    /* Most traces have no counters, which is worth saying only to a user who asks with -r. */
    if (lacks_conflicts || (!has_counters && subject->findings->unwanted)) {
        gt_unjudged_add(subject->unjudged,
                        (struct gt_omission){.cause = "no-counters",
                                             .kinds = gt_omission_bit(&gt_bank_conflicts),
                                             .is_partial = has_counters},
                        subject->trace->member,
                        "The trace lacks the counters that show bank conflicts. Read them with "
                        "gtrace metrics --set detailed.");
    }
    gt_idmap_clear(&self->sources, free);
}

static const struct gt_rule rule = {.state_bytes = sizeof(struct state),
                                    .op = add_op,
                                    .measurement = add_measurement,
                                    .finish = finish};
