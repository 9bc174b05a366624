#include "preload/cuda/start.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/base/launcher_log.h"
#include "preload/base/log.h"
#include "preload/cuda/contexts.h"
#include "preload/cuda/naming.h"
#include "preload/cuda/nvtx_path.h"
#include "preload/process/lifecycle.h"
#include "preload/record/window.h"

enum {
    MAX_KEPT = 64
};

struct init_call {
    _Atomic(struct gt_entry *) entry; /* set last, and cleared by whoever records it */
    uint64_t tid, start_ns, end_ns;
};

static struct init_call kept[MAX_KEPT];
static _Atomic unsigned kept_count;
static _Atomic bool admitted;
static _Atomic pid_t started_in; /* the process in which cuInit succeeded */

static uint64_t own_tid(void) {
    return (uint64_t)syscall(SYS_gettid);
}

static void record_past(struct init_call *call) {
    struct gt_call_record call_record;
    struct gt_entry *entry = atomic_exchange(&call->entry, NULL);
    if (!entry || call->start_ns < gt_window.opened_ns || !gt_call_record_open(&call_record)) {
        return;
    }
    gt_call_record_announce(&call_record, gt_cu_function_id(entry, NULL));
    struct gt_rec_call *record = &call_record.records[0].call;
    if (call->tid != own_tid()) {
        record->thread = gt_define(
            &(struct gt_record){GT_REC_THREAD, .thread = {0, call->tid, gt_text_of(NULL)}});
    }
    record->start_ns = call->start_ns;
    record->duration_ns = call->end_ns - call->start_ns;
    call_record.end_ns = call->end_ns;
    gt_call_record_commit(&call_record);
}

static bool begin(void) {
    if (!gt_api_begin_trace()) {
        return false;
    }
    gt_cu_nvtx_path_explain();
    for (unsigned i = 0; i < MAX_KEPT; i++) {
        record_past(&kept[i]);
    }
    return true;
}

/* The driver refuses a child of a process that had started it. Its calls deserve no trace. */
static bool forked_after_start(void) {
    return started_in && started_in != getpid();
}

static bool driver_is_running(void) {
    CUcontext context;
    return gt_cu.current_context(&context) == CUDA_SUCCESS;
}

void gt_cu_start_succeeded(void) {
    static _Atomic bool registered;
    started_in = getpid();
    gt_lifecycle_driver_started(&registered);
}

static void keep_init(struct gt_hook_call *c) {
    uint64_t end_ns = gt_now_ns();
    if (c->result != CUDA_SUCCESS) {
        if (!gt_lifecycle_inherited()) {
            gt_log_to_launcher(GT_RUN_INIT_FAILED, gt_cu_result_name(c->result));
        }
        return;
    }
    gt_cu_start_succeeded();
    struct init_call spare;
    unsigned index = kept_count++;
    struct init_call *call = index < MAX_KEPT ? &kept[index] : &spare;
    call->tid = own_tid();
    call->start_ns = c->record.start_ns;
    call->end_ns = end_ns;
    call->entry = c->entry;
    /* Another thread may have begun the trace meanwhile. */
    if ((call == &spare || gt_phase == GT_PHASE_RECORDING) && begin()) {
        record_past(call);
    }
}

GT_COLD static bool admit_first(struct gt_hook_call *c) {
    if (forked_after_start()) {
        return false;
    }
    bool running = driver_is_running();
    if (strcmp(c->entry->name, "cuInit") == 0) {
        if (!running) {
            gt_cu_contexts_are_all_new();
        }
        c->record.start_ns = gt_now_ns();
        c->finally = keep_init;
        return false;
    }
    if (!running || !begin()) {
        return false;
    }
    gt_cu_start_succeeded(); /* in case its cuInit went unseen */
    admitted = true;
    return true;
}

bool gt_cu_start_admit(struct gt_hook_call *c) {
    return (admitted && gt_phase == GT_PHASE_RECORDING) || admit_first(c);
}
