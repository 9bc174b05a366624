/* Compiles only if gtrace's own declarations of NVTX's interface agree with NVIDIA's headers. */
#include <cuda.h>
#include <nvtx3/nvToolsExtCuda.h>

#include "formats/trace/schema.h"
#include "preload/cuda/nvtx/abi.h"

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours);

#define SAME_SLOT(module, slot, Name)               \
    SAME(GT_NVTX_##module, NVTX_CB_MODULE_##module) \
    SAME(slot, NVTX_CBID_##module##_##Name)
GT_NVTX_FUNCTIONS(SAME_SLOT)

SAME(GT_NVTX_CALLBACKS_TABLE, NVTX_ETID_CALLBACKS)
SAME(GT_NVTX_COLOR_ARGB, NVTX_COLOR_ARGB)
SAME(GT_NVTX_NARROW, NVTX_MESSAGE_TYPE_ASCII)
SAME(GT_NVTX_WIDE, NVTX_MESSAGE_TYPE_UNICODE)
SAME(GT_NVTX_REGISTERED, NVTX_MESSAGE_TYPE_REGISTERED)
SAME(GT_NVTX_NATIVE_THREAD, NVTX_RESOURCE_TYPE_GENERIC_THREAD_NATIVE)
SAME(GT_NVTX_POSIX_THREAD, NVTX_RESOURCE_TYPE_GENERIC_THREAD_POSIX)
SAME(GT_NVTX_DRIVER_STREAM, NVTX_RESOURCE_TYPE_CUDA_STREAM)
SAME(GT_PAYLOAD_UINT64, NVTX_PAYLOAD_TYPE_UNSIGNED_INT64)
SAME(GT_PAYLOAD_INT64, NVTX_PAYLOAD_TYPE_INT64)
SAME(GT_PAYLOAD_DOUBLE, NVTX_PAYLOAD_TYPE_DOUBLE)
SAME(GT_PAYLOAD_UINT32, NVTX_PAYLOAD_TYPE_UNSIGNED_INT32)
SAME(GT_PAYLOAD_INT32, NVTX_PAYLOAD_TYPE_INT32)
SAME(GT_PAYLOAD_FLOAT, NVTX_PAYLOAD_TYPE_FLOAT)

#define SAME_PLACE(Ours, ours, Theirs, theirs) \
    SAME(offsetof(struct gt_nvtx_##Ours, ours), offsetof(Theirs, theirs))
SAME(sizeof(struct gt_nvtx_event), sizeof(nvtxEventAttributes_t))
SAME_PLACE(event, size, nvtxEventAttributes_t, size)
SAME_PLACE(event, category, nvtxEventAttributes_t, category)
SAME_PLACE(event, color_type, nvtxEventAttributes_t, colorType)
SAME_PLACE(event, color, nvtxEventAttributes_t, color)
SAME_PLACE(event, payload_type, nvtxEventAttributes_t, payloadType)
SAME_PLACE(event, payload, nvtxEventAttributes_t, payload)
SAME_PLACE(event, message_type, nvtxEventAttributes_t, messageType)
SAME_PLACE(event, message, nvtxEventAttributes_t, message)
SAME(sizeof(struct gt_nvtx_resource), sizeof(nvtxResourceAttributes_t))
SAME_PLACE(resource, type, nvtxResourceAttributes_t, identifierType)
SAME_PLACE(resource, identifier, nvtxResourceAttributes_t, identifier)
SAME_PLACE(resource, message_type, nvtxResourceAttributes_t, messageType)
SAME_PLACE(resource, message, nvtxResourceAttributes_t, message)
SAME_PLACE(callbacks, get_slots, NvtxExportTableCallbacks, GetModuleFunctionTable)
