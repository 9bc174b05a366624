#include "preload/cuda/ops.h"

#include <stddef.h>

#include "preload/cuda/driver.h"

/* PTX, so that building needs no CUDA compiler and any GPU can run it. */
static const char spin_ptx[] = ".version 6.0\n"
                               ".target sm_50\n"
                               ".address_size 64\n"
                               ".visible .entry gtrace_calibration_spin(.param .u64 duration) {\n"
                               "    .reg .u64 %until, %now;\n"
                               "    .reg .pred %early;\n"
                               "    ld.param.u64 %until, [duration];\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    add.u64 %until, %until, %now;\n"
                               "AGAIN:\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    setp.lt.u64 %early, %now, %until;\n"
                               "    @%early bra AGAIN;\n"
                               "    ret;\n"
                               "}\n";

/* In any other mode, asking about an event would ruin a capture that the program has open. */
static bool enter(void *context, int *saved) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (!context || gt_cu.push_context(context) != CUDA_SUCCESS) {
        return false;
    }
    if (gt_cu.exchange_capture_mode(&mode) != CUDA_SUCCESS) {
        CUcontext popped;
        gt_cu.pop_context(&popped);
        return false;
    }
    *saved = (int)mode;
    return true;
}

static void leave(int saved) {
    CUstreamCaptureMode mode = (CUstreamCaptureMode)saved;
    CUcontext popped;
    gt_cu.exchange_capture_mode(&mode);
    gt_cu.pop_context(&popped);
}

static void *create_stream(void) {
    CUstream stream;
    return gt_cu.create_stream(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS ? stream : NULL;
}

static void *create_event(void) {
    CUevent event;
    return gt_cu.create_event(&event, CU_EVENT_DEFAULT) == CUDA_SUCCESS ? event : NULL;
}

static void destroy_event(void *event) {
    gt_cu.destroy_event(event);
}

static bool record(void *event, void *stream) {
    return gt_cu.record_event(event, stream) == CUDA_SUCCESS;
}

static enum gt_progress query(void *event, uint64_t *result) {
    CUresult answer = gt_cu.query_event(event);
    if (answer == CUDA_SUCCESS || answer == CUDA_ERROR_NOT_READY) {
        return answer == CUDA_SUCCESS ? GT_DONE : GT_PENDING;
    }
    *result = gt_api_result_id(&gt_cu_api, answer);
    return GT_BROKEN;
}

static bool elapsed(void *from, void *to, float *milliseconds) {
    return gt_cu.elapsed(milliseconds, from, to) == CUDA_SUCCESS;
}

static void *load_spin(void **module) {
    CUmodule loaded;
    CUfunction kernel;
    if (gt_cu.load_module(&loaded, spin_ptx) != CUDA_SUCCESS) {
        return NULL;
    }
    *module = loaded;
    return gt_cu.get_function(&kernel, loaded, "gtrace_calibration_spin") == CUDA_SUCCESS ? kernel
                                                                                          : NULL;
}

static bool launch_spin(void *kernel, void *stream, uint64_t duration_ns) {
    void *parameters[] = {&duration_ns};
    return gt_cu.launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL) == CUDA_SUCCESS;
}

static void unload_spin(void *module) {
    gt_cu.unload_module(module);
}

const struct gt_vendor_ops gt_cu_ops = {
    .enter = enter,
    .leave = leave,
    .create_stream = create_stream,
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record = record,
    .query = query,
    .elapsed = elapsed,
    .load_spin = load_spin,
    .launch_spin = launch_spin,
    .unload_spin = unload_spin,
    .spin_ns = 8192, /* a multiple of the coarsest GPU timer's tick */
};
