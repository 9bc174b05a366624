#include "preload/hook/launch.h"

#include <errno.h>

#include "preload/hook/replay.h"

GT_HOT void gt_hook_queue_launch(struct gt_hook_call *c, const void *handle, void *stream) {
    uint64_t flags = c->entry->api->launch_flags();
    if (flags & GT_WORK_STARTS_IN_CALL) {
        gt_hook_add_stack(c); /* a launch that blocks is a wait */
    }
    struct gt_stream *known = gt_hook_prepare(c, stream, flags, 1);
    if (!known) {
        return;
    }
    c->launch.kernel = gt_kernels_id(c->record.thread, known->context, handle, NULL);
    if (c->claim && gt_replay_begin(c, known, handle)) {
        return;
    }
    c->request.loads_kernel = !c->launch.kernel;
    c->request.kernel = handle;
    c->request.launch = &c->launch;
    c->request.is_dependent = c->launch.flags & GT_LAUNCH_DEPENDENT;
    /* A blocking launch is timed from its start mark to the call's return. Load the kernel first,
     * so that the loading does not count as the kernel's time. */
    if (c->request.loads_kernel && flags & GT_WORK_ENDS_IN_CALL && handle &&
        c->entry->api->load_kernel) {
        c->entry->api->load_kernel((void *)handle);
    }
    gt_hook_begin_timing(c, known);
}

GT_HOT void gt_hook_add_launch(struct gt_hook_call *c, const void *handle,
                               gt_kernel_describer *describe) {
    struct gt_record *record = gt_hook_add_operation(c, GT_REC_LAUNCH);
    if (record) {
        record->launch = c->launch;
        record->launch.call = c->record.id;
        if (!record->launch.kernel) {
            gt_call_record_add_stack(&c->record);
            record->launch.kernel = gt_kernels_id(
                c->record.thread, c->timer.work.stream ? c->timer.work.stream->context : NULL,
                handle, describe);
        }
    }
}

GT_HOT void *gt_launch_enter(struct gt_hook_call *c, struct gt_entry *entry, struct gt_route route,
                             const void *frame, const void *handle, void *stream) {
    void *real = gt_hook_enter(c, entry, route, frame);
    if (c->recording) {
        gt_hook_queue_launch(c, handle, stream);
    }
    gt_hook_before_forward(c);
    return real;
}

__attribute__((noinline)) static int leave_slowly(struct gt_hook_call *c, int result,
                                                  const void *handle,
                                                  gt_kernel_describer *describe) {
    if (gt_hook_returned(c, result)) {
        gt_hook_add_launch(c, handle, describe);
    }
    return gt_hook_leave(c);
}

GT_HOT int gt_launch_leave(struct gt_hook_call *c, int result, const void *handle,
                           gt_kernel_describer *describe) {
    if (result || !c->recording || c->work != GT_HOOK_WORK_ON_KNOWN_STREAM || !c->launch.kernel ||
        c->claim) {
        return leave_slowly(c, result, handle, describe);
    }
    gt_call_record_stop(&c->record);
    c->result = 0;
    gt_abandon_set_stage(c, GT_STAGE_RETURNED);
    struct gt_rec_work work = gt_timer_queued(&c->timer, &c->record, 1);
    gt_abandon_set_stage(c, GT_STAGE_LEAVING);
    gt_call_record_commit_launch(&c->record, work, &c->launch);
    gt_timer_end(&c->timer, &c->record);
    gt_abandon_unwatch(c);
    errno = c->record.saved_errno;
    return 0;
}
