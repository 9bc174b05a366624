// Handlers that run when a signal meets a condition. They run on their own thread, because HIP
// calls the program's callbacks from them, and a callback may block.
#include "tests/fakes/hsa/internal.h"

#include <stdlib.h>

struct handler {
    struct handler *next;
    struct sim_signal *signal;
    hsa_signal_condition_t condition;
    hsa_signal_value_t operand;
    hsa_amd_signal_handler function;
    void *argument;
};

// The list is oldest first, so that one stream's handlers run in the stream's order.
static struct handler *handlers;
static struct handler **end = &handlers;

static bool is_ready(const struct handler *handler) {
    return sim_condition_holds(handler->signal->value, handler->condition, handler->operand);
}

static void add(struct handler *handler) {
    handler->next = NULL;
    *end = handler;
    end = &handler->next;
}

static struct handler *take_ready(void) {
    for (struct handler **link = &handlers; *link; link = &(*link)->next) {
        struct handler *handler = *link;
        if (is_ready(handler)) {
            *link = handler->next;
            if (!*link) {
                end = link;
            }
            return handler;
        }
    }
    return NULL;
}

static void *run_handlers(void *unused) {
    sim_lock();
    for (;;) {
        struct handler *handler = take_ready();
        if (!handler) {
            sim_sleep(SIM_HANDLERS, NEVER);
            continue;
        }
        hsa_signal_value_t value = handler->signal->value;
        sim_unlock();
        bool again = handler->function(value, handler->argument);
        sim_lock();
        if (again) {
            add(handler);
        } else {
            sim_signal_release(handler->signal);
            free(handler);
        }
    }
    return unused;
}

void sim_handlers_start(void) {
    sim_start_thread(run_handlers);
}

void sim_handlers_notice(const struct sim_signal *signal) {
    for (const struct handler *handler = handlers; handler; handler = handler->next) {
        if (handler->signal == signal && is_ready(handler)) {
            sim_wake(SIM_HANDLERS);
            return;
        }
    }
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t cond,
                                          hsa_signal_value_t value, hsa_amd_signal_handler handler,
                                          void *arg) {
    struct handler *added = sim_allocate(sizeof *added);
    sim_lock();
    *added = (struct handler){NULL, sim_signal_retain(signal), cond, value, handler, arg};
    add(added);
    if (is_ready(added)) {
        sim_wake(SIM_HANDLERS);
    }
    sim_unlock();
    return HSA_STATUS_SUCCESS;
}
