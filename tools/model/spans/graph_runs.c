#include "tools/model/spans/graph_runs.h"

#include <math.h>
#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/model/spans/definitions.h"

enum {
    /* These bound the memory. A run that ends early is estimated from the samples before it. */
    MOST_LAUNCHES_IN_RUN = 256,
    MOST_RUNS_IN_GRAPH = 64,
    MOST_OPEN_RUNS = 8192,
    MOST_GRAPHS = 1 << 16,
    MOST_SAMPLED_GROUPS = 1 << 21,
    /* The launches of an executable take turns, so one may wait for another on another stream. This
     * many launches after a change of stream are suspected of that. */
    MAYBE_HELD_LAUNCHES = 64,
};

struct run {
    struct run *next;
    /* The first launch, with its `start_ns` and `end_ns` widened to take in the others. */
    struct gt_op launch;
    double calls_ns; /* the time of all the launches' calls */
    int8_t class;    /* from the visitor's `classify` */
    struct gt_launch_length *lengths;
    size_t count, capacity;
};

/* One plan in one executable. Executables that share a plan may have other arguments, and so other
 * times. */
struct graph {
    struct gt_plan *plan;
    struct gt_node_samples samples;
    struct run *first; /* the open runs, oldest first */
    size_t run_count;
    const struct gt_stream *stream; /* of the last launch */
    /* Counts down the launches since one was on another stream than the launch before it. */
    size_t maybe_held;
    struct gt_node_times after; /* in a saved part: the samples once its launches were over */
};

static void emit(struct gt_graph_runs *runs, const struct run *run,
                 const struct gt_node_group *group, double ns) {
    struct gt_op op = gt_definitions_node_op(runs->trace->definitions, group->op, &run->launch.call,
                                             run->launch.stream);
    /* With the mean, a sum of the calls does not depend on how launches were put into runs. */
    op.call.end_ns = op.call.start_ns + (uint64_t)round(run->calls_ns / (double)run->count);
    op.quality = GT_IN_GRAPH;
    op.start_ns = run->launch.start_ns;
    op.end_ns = run->launch.end_ns;
    op.is_within_launch = true;
    op.launch_class = run->class;
    op.mode = run->launch.mode;
    op.is_apart = run->launch.is_apart;
    op.repeats = group->count * run->count;
    op.inferred_ns = (uint64_t)fmin(fmax(round(ns / (double)op.repeats), ns > 0),
                                    (double)(INT64_MAX / op.repeats));
    runs->trace->ops_by_quality[GT_IN_GRAPH] += op.repeats;
    runs->trace->estimated_nodes += op.inferred_ns ? op.repeats : 0;
    if (runs->visitor->op) {
        runs->visitor->op(runs->visitor->user, &op);
    }
}

/* Ends the run that `link` points to. `at_sample` says that the newest sample came after it. */
static void end_run(struct gt_graph_runs *runs, struct graph *graph, struct run **link,
                    bool at_sample) {
    struct run *run = *link;
    struct gt_plan *plan = graph->plan;
    gt_plan_find_groups(plan);
    runs->ns = gt_reserve(runs->ns, &runs->ns_capacity, plan->group_count, sizeof *runs->ns);
    if (graph->samples.count) {
        gt_node_samples_estimate(&graph->samples, at_sample, plan, run->lengths, run->count,
                                 runs->ns);
    } else {
        runs->trace->guessed_nodes +=
            run->count *
            gt_node_estimate_from_similar(runs->typical, plan, run->lengths, run->count, runs->ns);
    }
    for (size_t k = 0; k < plan->group_count; k++) {
        emit(runs, run, &plan->groups[k], runs->ns[k]);
    }
    /* A graph that is updated all the time has many plans, and few of them are launched again. */
    if (!graph->samples.count) {
        gt_plan_forget_groups(plan);
    }
    *link = run->next;
    graph->run_count--;
    runs->open_runs--;
    free(run->lengths);
    free(run);
}

static void end_runs(struct gt_graph_runs *runs, struct graph *graph, bool at_sample) {
    while (graph->first) {
        end_run(runs, graph, &graph->first, at_sample);
    }
}

static int by_first_call(const void *a, const void *b) {
    return gt_compare((*(struct graph *const *)a)->first->launch.call.id,
                      (*(struct graph *const *)b)->first->launch.call.id);
}

/* The order does not depend on addresses, so that an export is the same every time. */
void gt_graph_runs_flush(struct gt_graph_runs *runs) {
    if (!runs->open_runs) {
        return;
    }
    struct graph **open = gt_alloc((runs->open_runs + 1) * sizeof(struct graph *));
    size_t count = 0;
    size_t position = 0;
    for (struct graph *graph; (graph = gt_next_item(&runs->graphs, &position));) {
        if (graph->first) {
            open[count++] = graph;
        }
    }
    qsort(open, count, sizeof(struct graph *), by_first_call);
    for (size_t i = 0; i < count; i++) {
        struct graph *graph = open[i];
        if (graph->after.count) {
            gt_node_times_restore(&graph->after, graph->plan, &graph->samples, runs->typical);
        }
        end_runs(runs, graph, graph->after.count);
    }
    free(open);
}

static void free_graph(void *value) {
    struct graph *graph = value;
    gt_plan_forget_groups(graph->plan);
    gt_node_samples_free(&graph->samples);
    free(graph->after.rows);
    free(graph);
}

static bool free_if_stale(void *value, void *user) {
    struct graph *graph = value;
    struct gt_graph_runs *runs = user;
    bool is_stale = gt_definitions_is_stale(runs->trace->definitions, graph->plan);
    if (is_stale) {
        runs->sampled_groups = gt_saturating_sub(
            runs->sampled_groups, graph->samples.count ? graph->plan->group_count : 0);
        free_graph(graph);
    }
    return is_stale;
}

void gt_graph_runs_forget_stale(struct gt_graph_runs *runs) {
    gt_idmap_remove_if(&runs->graphs, free_if_stale, runs);
}

static void forget_graphs(struct gt_graph_runs *runs) {
    gt_graph_runs_flush(runs);
    gt_idmap_clear(&runs->graphs, free_graph);
    runs->sampled_groups = 0;
}

static void show_samples(struct gt_graph_runs *runs, const struct graph *graph,
                         const struct gt_op *launch, bool is_after_sample) {
    if (runs->visitor->graph_samples) {
        runs->visitor->graph_samples(
            runs->visitor->user, launch,
            &(struct gt_graph_samples){graph, graph->plan, &graph->samples, runs->typical},
            is_after_sample);
    }
}

static void take_saved_samples(struct gt_graph_runs *runs, struct graph *graph,
                               struct gt_saved_work *saved) {
    if (saved->before.count) {
        gt_node_times_restore(&saved->before, graph->plan, &graph->samples, runs->typical);
    }
    if (saved->after.count) {
        free(graph->after.rows);
        graph->after = saved->after;
        saved->after = (struct gt_node_times){0};
    }
}

static struct graph *graph_of(struct gt_graph_runs *runs, struct gt_plan *plan,
                              const struct gt_op *launch, struct gt_saved_work *saved) {
    if (runs->graphs.count >= MOST_GRAPHS || runs->sampled_groups >= MOST_SAMPLED_GROUPS) {
        forget_graphs(runs);
    } else if (runs->open_runs >= MOST_OPEN_RUNS) {
        gt_graph_runs_flush(runs);
    }
    uint64_t key = gt_hash_mix(gt_hash_mix(0, (uintptr_t)plan), launch->graph_handle);
    struct graph *graph;
    while ((graph = gt_item_for(&runs->graphs, key, sizeof *graph))->plan && graph->plan != plan) {
        key++;
    }
    graph->plan = plan;
    graph->maybe_held = graph->stream && graph->stream != launch->stream
                            ? MAYBE_HELD_LAUNCHES
                            : gt_saturating_sub(graph->maybe_held, 1);
    graph->stream = launch->stream;
    if (saved) {
        take_saved_samples(runs, graph, saved);
    }
    show_samples(runs, graph, launch, false);
    return graph;
}

/* A launch whose readings were disturbed, or that may have waited, has only an upper bound. So has
 * one whose duration was inferred, and that matters only if its graph has no sample. */
static struct gt_launch_length length_of(const struct graph *graph, const struct gt_op *launch) {
    uint64_t surely_queued_ns = gt_max(launch->start_ns, launch->call.end_ns);
    return (struct gt_launch_length){.least_ns =
                                         launch->quality == GT_MEASURED && !graph->maybe_held
                                             ? gt_saturating_sub(launch->end_ns, surely_queued_ns)
                                             : 0,
                                     .most_ns = gt_op_has_span(launch) ? gt_op_ns(launch)
                                                : graph->samples.count ? 0
                                                                       : launch->inferred_ns};
}

static bool joins(const struct run *run, const struct gt_op *launch, int8_t class) {
    const struct gt_call *call = &run->launch.call;
    return run->class == class && run->launch.stream == launch->stream &&
           run->launch.mode == launch->mode && call->thread == launch->call.thread &&
           call->function == launch->call.function && call->place == launch->call.place &&
           call->surroundings == launch->call.surroundings;
}

void gt_graph_runs_add(struct gt_graph_runs *runs, struct gt_plan *plan, const struct gt_op *launch,
                       struct gt_saved_work *saved) {
    struct graph *graph = graph_of(runs, plan, launch, saved);
    const struct gt_visitor *visitor = runs->visitor;
    int8_t class = (int8_t)(visitor->classify ? visitor->classify(visitor->user, launch) : 0);
    if (graph->run_count == MOST_RUNS_IN_GRAPH) {
        end_run(runs, graph, &graph->first, false);
    }
    struct run **link = &graph->first;
    while (*link && !joins(*link, launch, class)) {
        link = &(*link)->next;
    }
    if (!*link) {
        *link = gt_alloc(sizeof **link);
        **link = (struct run){.launch = *launch, .class = class};
        graph->run_count++;
        runs->open_runs++;
    }
    struct run *run = *link;
    run->launch.start_ns = gt_min(run->launch.start_ns, launch->start_ns);
    run->launch.end_ns = gt_max(run->launch.end_ns, launch->end_ns);
    run->calls_ns += (double)(launch->call.end_ns - launch->call.start_ns);
    run->lengths = gt_reserve(run->lengths, &run->capacity, run->count + 1, sizeof *run->lengths);
    run->lengths[run->count++] = length_of(graph, launch);
    if (run->count == MOST_LAUNCHES_IN_RUN) {
        end_run(runs, graph, link, false);
    }
}

void gt_graph_runs_add_sample(struct gt_graph_runs *runs, struct gt_plan *plan,
                              const struct gt_op *launch, const struct gt_span *spans,
                              struct gt_saved_work *saved) {
    struct graph *graph = graph_of(runs, plan, launch, saved);
    gt_plan_find_groups(plan);
    runs->sampled_groups += graph->samples.count ? 0 : plan->group_count;
    gt_node_samples_add(&graph->samples, plan, spans, runs->typical);
    show_samples(runs, graph, launch, true);
    end_runs(runs, graph, true);
}

void gt_graph_runs_finish(struct gt_graph_runs *runs) {
    forget_graphs(runs);
    free(runs->ns);
}
