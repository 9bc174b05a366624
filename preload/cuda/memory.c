#include "preload/cuda/memory.h"

struct gt_operand gt_cu_pointer_operand(uint64_t address) {
    CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0;
    unsigned managed = 0;
    int ordinal = -1;
    void *values[] = {&type, &managed, &ordinal};
    struct gt_operand operand = {.kind = GT_MEMORY_PAGEABLE, .address = address};
    if (gt_cu.pointer_attributes(3, which, values, address) != CUDA_SUCCESS) {
        operand.kind = GT_MEMORY_UNKNOWN;
    } else if (managed) {
        operand.kind = GT_MEMORY_MANAGED;
    } else if (type == CU_MEMORYTYPE_HOST) {
        operand.kind = GT_MEMORY_PINNED;
    } else if (type == CU_MEMORYTYPE_DEVICE) {
        operand.kind = GT_MEMORY_DEVICE;
        operand.device_plus_1 = ordinal >= 0 ? (uint64_t)ordinal + 1 : 0;
    }
    return operand;
}

struct gt_operand gt_cu_typed_operand(CUmemorytype type, const void *host, uint64_t device,
                                      CUarray array) {
    if (type == CU_MEMORYTYPE_ARRAY) {
        return gt_array_operand(array);
    }
    return gt_cu_pointer_operand(type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device);
}

/* Three kinds of copy get GT_WORK_STARTS_IN_CALL without GT_WORK_ENDS_IN_CALL. A copy from pageable
 * memory returns once its last piece is in a staging buffer, which may be before that piece reaches
 * the device. An asynchronous copy to pageable memory usually blocks, but not always. A blocking
 * copy between two devices also waits for work on the other device. */
uint64_t gt_cu_copy_flags(const struct gt_rec_copy *copy, bool blocking_call) {
    uint64_t flags = blocking_call ? GT_WORK_BLOCKING_CALL : 0;
    bool ends_in_call = (gt_is_host_memory(copy->from_kind) && gt_is_host_memory(copy->to_kind)) ||
                        (blocking_call &&
                         (gt_is_host_memory(copy->to_kind) || copy->from_kind == GT_MEMORY_PINNED));
    if (ends_in_call) {
        return flags | GT_WORK_STARTS_IN_CALL | GT_WORK_ENDS_IN_CALL;
    }
    if (copy->from_kind == GT_MEMORY_PAGEABLE || copy->to_kind == GT_MEMORY_PAGEABLE ||
        (blocking_call && !gt_copy_is_within_device(copy))) {
        return flags | GT_WORK_STARTS_IN_CALL;
    }
    return flags;
}

uint64_t gt_cu_element_bytes(CUarray_format format, unsigned channels) {
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return UINT64_C(4) * channels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
    case CU_AD_FORMAT_UNORM_INT16X1:
    case CU_AD_FORMAT_UNORM_INT16X2:
    case CU_AD_FORMAT_UNORM_INT16X4:
    case CU_AD_FORMAT_SNORM_INT16X1:
    case CU_AD_FORMAT_SNORM_INT16X2:
    case CU_AD_FORMAT_SNORM_INT16X4:
        return UINT64_C(2) * channels;
    default:
        return channels;
    }
}
