// Decides when work starts and ends. Both times are calculated, so a thread that wakes late notices
// an end later but does not change its timestamp. Any thread that reads a signal ends the items
// that are due. The engine thread does so when no other thread does.
#include "tests/fakes/hsa/internal.h"

#include <stdlib.h>

static struct sim_lane *lanes; // The lanes that have items.

static int64_t later(int64_t a, int64_t b) {
    return a > b ? a : b;
}

struct sim_item *sim_item_create(hsa_signal_t completion, size_t dependency_capacity) {
    struct sim_item *item =
        sim_allocate(sizeof *item + dependency_capacity * sizeof item->dependencies[0]);
    item->completion = sim_signal_retain(completion);
    return item;
}

void sim_item_wait_for_zero(struct sim_item *item, hsa_signal_t signal) {
    if (signal.handle) {
        item->dependencies[item->dependency_count++] =
            (struct sim_dependency){sim_signal_retain(signal), HSA_SIGNAL_CONDITION_EQ, 0, -1};
    }
}

static void destroy_item(struct sim_item *item) {
    for (size_t i = 0; i < item->dependency_count; i++) {
        sim_signal_release(item->dependencies[i].signal);
    }
    sim_signal_release(item->completion);
    free(item->name);
    free(item);
}

// Removes the item's dependencies that are met. They must not be checked again later, because HIP
// reuses its signals.
static void drop_met_dependencies(struct sim_item *item) {
    for (size_t i = item->dependency_count; i-- > 0;) {
        struct sim_dependency *dependency = &item->dependencies[i];
        if (sim_condition_holds(dependency->signal->value & dependency->mask, dependency->condition,
                                dependency->operand)) {
            item->earliest_ns =
                later(item->earliest_ns, dependency->signal->changed_ns + item->gap_ns);
            sim_signal_release(dependency->signal);
            *dependency = item->dependencies[--item->dependency_count];
        }
    }
}

// Returns when the lane's first item ends, or NEVER while that is unknown.
static int64_t first_end(struct sim_lane *lane) {
    struct sim_item *item = lane->first;
    if (!item->scheduled) {
        drop_met_dependencies(item);
        if (item->dependency_count > 0) {
            return NEVER;
        }
        item->start_ns = later(item->earliest_ns, lane->free_ns + item->gap_ns);
        item->end_ns = item->duration_ns > NEVER / 2 ? NEVER : item->start_ns + item->duration_ns;
        item->scheduled = true;
    }
    return item->end_ns;
}

void sim_lane_append(struct sim_lane *lane, struct sim_item *item) {
    if (lane->first) {
        lane->last->next = item;
    } else {
        lane->first = item;
        lane->next = lanes;
        lanes = lane;
        sim_wake(SIM_ENGINE);
    }
    lane->last = item;
}

static struct sim_item *take_first(struct sim_lane *lane) {
    struct sim_item *item = lane->first;
    lane->first = item->next;
    if (!lane->first) {
        for (struct sim_lane **link = &lanes; *link; link = &(*link)->next) {
            if (*link == lane) {
                *link = lane->next;
                break;
            }
        }
    }
    return item;
}

static void end_first(struct sim_lane *lane) {
    struct sim_item *item = lane->first;
    if (item->work) {
        lane->working = true;
        sim_unlock();
        item->work(item);
        sim_lock();
        lane->working = false;
        // Wake the threads that went to sleep while the data was being moved, because they ignored
        // this lane when they chose their deadlines.
        sim_wake(SIM_ENGINE);
        sim_wake(SIM_WAITERS);
    }
    take_first(lane);
    lane->free_ns = item->end_ns;
    lane->retire(lane);
    sim_log_item(item);
    if (item->completion) {
        item->completion->start_ns = item->start_ns;
        item->completion->end_ns = item->end_ns;
        sim_signal_set(item->completion, item->completion->value - 1, item->end_ns);
    }
    destroy_item(item);
}

int64_t sim_advance(bool move_data) {
    for (;;) {
        const int64_t now_ns = lanes ? sim_now() : 0;
        int64_t due_ns = NEVER;
        struct sim_lane *ready = NULL;
        for (struct sim_lane *lane = lanes; lane; lane = lane->next) {
            int64_t end_ns = lane->working ? NEVER : first_end(lane);
            if (end_ns <= now_ns && (move_data || !lane->first->work) &&
                (!ready || end_ns < ready->first->end_ns)) {
                ready = lane;
            }
            due_ns = end_ns < due_ns ? end_ns : due_ns;
        }
        if (!ready) {
            return due_ns;
        }
        end_first(ready);
    }
}

void sim_lane_abandon(struct sim_lane *lane) {
    sim_advance(true);
    while (lane->working) {
        sim_sleep(SIM_WAITERS, NEVER);
    }
    while (lane->first) {
        destroy_item(take_first(lane));
    }
}

static void *run_engine(void *unused) {
    sim_lock();
    for (;;) {
        sim_sleep(SIM_ENGINE, sim_advance(true));
    }
    return unused;
}

void sim_timeline_start(void) {
    sim_start_thread(run_engine);
}
