#include "preload/hook/unknown.h"

#include <errno.h>
#include <stdio.h>

#include "preload/base/stub.h"
#include "preload/process/lifecycle.h"
#include "preload/timing/control.h"

void gt_unknown_note_route(const char *route) {
    gt_api_note_unseen(route, 0);
    if (gt_phase == GT_PHASE_DORMANT && !gt_lifecycle_inherited()) {
        gt_api_begin_trace();
    }
}

static void note_call(struct gt_api *api, const char *name, int version) {
    gt_api_note_unseen(name, version);
    gt_api_suspect_captures(api);
    for (struct gt_context *context = gt_context_newest(); context; context = context->older) {
        gt_timing_note_barrier(context);
    }
}

/* A call that is nested in a hook is part of the call that the hook records. */
static struct gt_decision on_call(const struct gt_stub *stub, void *const *arguments,
                                  const void *caller) {
    (void)arguments, (void)caller;
    if (!gt_reentry_depth && gt_phase != GT_PHASE_OVER) {
        int saved_errno = errno;
        gt_reentry_depth++;
        if (*stub->name) {
            note_call(stub->api, stub->name, stub->version);
        } else {
            gt_unknown_note_route(GT_SECOND_COPY);
        }
        gt_reentry_depth--;
        errno = saved_errno;
    }
    return (struct gt_decision){.jump_to = stub->target};
}

/* With no stub left, the lookup has to count as a call. */
void *gt_unknown_watch(struct gt_api *api, const char *name, int version, void *function) {
    struct gt_stub wanted = {on_call, function, api, version, ""};
    snprintf(wanted.name, sizeof wanted.name, "%s", name);
    void *stub = gt_stub_address(&wanted);
    if (!stub) {
        note_call(api, *name ? name : GT_SECOND_COPY, version);
    }
    return stub ? stub : function;
}

void *gt_unknown_watch_copy(struct gt_api *api, void *function) {
    return gt_unknown_watch(api, "", 0, function);
}
