#include "preload/hip/devices.h"

#include <stdio.h>
#include <string.h>

#include "preload/hip/captures.h"
#include "preload/hip/errors.h"
#include "preload/hip/event_ops.h"
#include "preload/timing/control.h"

enum {
    MAX_DEVICES = 256,
    TARGET_BYTES = 48,
};

/* The address of a device's element also serves as the handle of its context. */
static struct gt_device devices[MAX_DEVICES];
static char targets[MAX_DEVICES][TARGET_BYTES];
static struct gt_lock lock;

/* Returns 0 if the runtime cannot tell. The attributes that are queried here have the same numbers
 * in every HIP version. */
static uint64_t attribute(int ordinal, hipDeviceAttribute_t which) {
    int value = 0;
    return gt_hip_ok(gt_hip.device_attribute(&value, which, ordinal)) && value > 0 ? (uint64_t)value
                                                                                   : 0;
}

/* The target name is only in hipDeviceProp_t, whose layout differs between HIP versions. In every
 * version it is the first string after the device's name that begins with "gfx". */
static void find_target(int ordinal, char target[TARGET_BYTES]) {
    struct {
        _Alignas(uint64_t) char name[256];
        char rest[2048];
    } properties = {0};
    if (gt_hip.device_properties && gt_hip_ok(gt_hip.device_properties(&properties, ordinal))) {
        const char *found =
            memmem(properties.rest, sizeof properties.rest - TARGET_BYTES, "gfx", 3);
        snprintf(target, TARGET_BYTES, "%.*s", TARGET_BYTES - 1, found ? found : "");
    }
}

const char *gt_hip_target(unsigned ordinal) {
    return ordinal < MAX_DEVICES ? targets[ordinal] : "";
}

#define ATTRIBUTE(Name) attribute(ordinal, hipDeviceAttribute##Name)

static void define(struct gt_device *device, int ordinal) {
    char name[256] = "";
    char uuid[24] = "";
    char bus_id[32] = "";
    char target[TARGET_BYTES] = "";
    hipUUID digits;
    size_t memory_bytes = 0;
    gt_hip_ok(gt_hip.device_name(name, sizeof name - 1, ordinal));
    gt_hip_ok(gt_hip.device_bus_id(bus_id, sizeof bus_id - 1, ordinal));
    gt_hip_ok(gt_hip.device_memory(&memory_bytes, ordinal));
    find_target(ordinal, target);
    /* The UUID's bytes are already hexadecimal digits. This is the form that rocminfo prints. */
    if (gt_hip_ok(gt_hip.device_uuid(&digits, ordinal))) {
        snprintf(uuid, sizeof uuid, "GPU-%.*s", (int)sizeof digits.bytes, digits.bytes);
    }
    struct gt_record record = {.type = GT_REC_DEVICE};
    record.device = (struct gt_rec_device){
        .vendor = GT_VENDOR_HIP,
        .ordinal = (uint64_t)ordinal,
        .driver_version = (uint64_t)gt_hip_version(),
        .arch_major = ATTRIBUTE(ComputeCapabilityMajor),
        .arch_minor = ATTRIBUTE(ComputeCapabilityMinor),
        .memory_bytes = memory_bytes,
        .processors = ATTRIBUTE(MultiprocessorCount),
        .clock_khz = ATTRIBUTE(ClockRate),
        .memory_clock_khz = ATTRIBUTE(MemoryClockRate),
        .memory_bus_bits = ATTRIBUTE(MemoryBusWidth),
        .l2_bytes = ATTRIBUTE(L2CacheSize),
        .warp_threads = ATTRIBUTE(WarpSize),
        .block_threads = ATTRIBUTE(MaxThreadsPerBlock),
        .block_registers = ATTRIBUTE(MaxRegistersPerBlock),
        .block_shared_bytes = ATTRIBUTE(MaxSharedMemoryPerBlock),
        .processor_threads = ATTRIBUTE(MaxThreadsPerMultiProcessor),
        .processor_shared_bytes = ATTRIBUTE(MaxSharedMemoryPerMultiprocessor),
        .constant_bytes = ATTRIBUTE(TotalConstantMemory),
        .name = gt_text_of(name),
        .uuid = gt_text_of(uuid),
        .bus_id = gt_text_of(bus_id),
    };
    gt_lock(&lock);
    if (!device->id) {
        device->vendor = GT_VENDOR_HIP;
        device->ordinal = (unsigned)ordinal;
        memcpy(targets[ordinal], target, sizeof target);
        device->id = gt_define(&record);
    }
    gt_unlock(&lock);
}

struct gt_context *gt_hip_context(int ordinal) {
    if (ordinal < 0 || ordinal >= MAX_DEVICES) {
        return NULL;
    }
    struct gt_device *device = &devices[ordinal];
    struct gt_context *context = gt_context_find(device);
    if (context) {
        return context;
    }
    define(device, ordinal);
    /* Calibration queries events, which is not allowed while a graph capture is open. */
    bool calibrate = gt_hip_captures_defer();
    context = gt_timing_adopt_context(device, GT_CONTEXT_PRIMARY, device, &gt_hip_ops, calibrate);
    gt_hip_captures_allow();
    return context;
}

struct gt_context *gt_hip_context_current(void) {
    int ordinal;
    return gt_hip_ok(gt_hip.current_device(&ordinal)) ? gt_hip_context(ordinal) : NULL;
}

void gt_hip_hold_current(struct gt_hook_call *c) {
    int ordinal = -1;
    struct gt_context *context =
        gt_hip_ok(gt_hip.current_device(&ordinal)) && ordinal >= 0 && ordinal < MAX_DEVICES
            ? gt_context_find(&devices[ordinal])
            : NULL;
    if (context) {
        gt_hook_hold(c, context, true, gt_now_ns() + GT_DRAIN_DEADLINE_NS);
        gt_timing_free_gpu_objects(context);
    }
}
