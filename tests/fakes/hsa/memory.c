// Memory pools. All of them are host memory.
#include "tests/fakes/hsa/internal.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    PAGE_BYTES = 4096,
    LDS_BYTES = 65536,
    TAG_SHIFT = 56,
    TAG_COUNT = 127,
};

// A pool's handle is its agent's handle times POOL_KINDS, plus its kind.
enum pool_kind {
    HOST_FINE,
    HOST_KERNARG,
    HOST_COARSE,
    DEVICE_COARSE,
    DEVICE_LDS,
    POOL_KINDS,
};

static enum pool_kind kind_of(hsa_amd_memory_pool_t pool) {
    return pool.handle % POOL_KINDS;
}

hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*callback)(hsa_amd_memory_pool_t memory_pool, void *data),
    void *data) {
    const bool cpu = agent.handle == CPU_AGENT;
    const int last = cpu ? HOST_COARSE : DEVICE_LDS;
    hsa_status_t status = HSA_STATUS_SUCCESS;
    for (int kind = cpu ? HOST_FINE : DEVICE_COARSE; kind <= last && status == HSA_STATUS_SUCCESS;
         kind++) {
        status = callback((hsa_amd_memory_pool_t){agent.handle * POOL_KINDS + kind}, data);
    }
    return status;
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t memory_pool,
                                          hsa_amd_memory_pool_info_t attribute, void *value) {
    enum {
        RUNTIME_ALLOC_REC_GRANULE = 18, // The oldest supported HSA headers lack this constant.
    };
    static const uint32_t FLAGS[POOL_KINDS] = {
        [HOST_FINE] = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED,
        [HOST_KERNARG] = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED |
                         HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT,
        [HOST_COARSE] = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED,
        [DEVICE_COARSE] = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED,
    };
    const enum pool_kind kind = kind_of(memory_pool);
    const bool lds = kind == DEVICE_LDS;
    switch ((int)attribute) {
    case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
        return ANSWER(value, uint32_t, lds ? HSA_AMD_SEGMENT_GROUP : HSA_AMD_SEGMENT_GLOBAL);
    case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS:
        return ANSWER(value, uint32_t, FLAGS[kind]);
    case HSA_AMD_MEMORY_POOL_INFO_SIZE:
    case HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE:
        return ANSWER(value, size_t, lds ? LDS_BYTES : SIM_MEMORY_BYTES);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED:
        return ANSWER(value, bool, !lds);
    case HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL:
        return ANSWER(value, bool, kind < DEVICE_COARSE);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE:
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT:
    case RUNTIME_ALLOC_REC_GRANULE:
        return ANSWER(value, size_t, PAGE_BYTES);
    default:
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
}

// Reports that the CPU cannot access device memory. Otherwise HIP would copy with the CPU, and not
// with the device.
static hsa_amd_memory_pool_access_t access_to(hsa_amd_memory_pool_t pool, hsa_agent_t agent) {
    if (pool.handle / POOL_KINDS == agent.handle) {
        return HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT;
    }
    return agent.handle == CPU_AGENT ? HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED
                                     : HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT;
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent,
                                                hsa_amd_memory_pool_t memory_pool,
                                                hsa_amd_agent_memory_pool_info_t attribute,
                                                void *value) {
    switch (attribute) {
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS:
        return ANSWER(value, hsa_amd_memory_pool_access_t, access_to(memory_pool, agent));
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS:
        return ANSWER(value, uint32_t, 1);
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO:
        return ANSWER(value, hsa_amd_memory_pool_link_info_t, .atomic_support_32bit = true,
                      .atomic_support_64bit = true, .link_type = HSA_AMD_LINK_INFO_TYPE_PCIE,
                      .numa_distance = 20);
    default:
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t memory_pool, size_t size,
                                          uint32_t flags, void **ptr) {
    (void)flags;
    if (size == 0 || size > SIM_MEMORY_BYTES || kind_of(memory_pool) == DEVICE_LDS) {
        return HSA_STATUS_ERROR_INVALID_ALLOCATION;
    }
    *ptr = aligned_alloc(PAGE_BYTES, (size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES);
    return *ptr ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
}

hsa_status_t hsa_amd_memory_pool_free(void *ptr) {
    free(ptr);
    return HSA_STATUS_SUCCESS;
}

void *sim_host_address(const void *device_address) {
    return (void *)((uintptr_t)device_address & ((UINT64_C(1) << TAG_SHIFT) - 1));
}

// HIP 5's hipHostUnregister aborts unless the host and each device see the memory at different
// addresses. Private memory cannot be mapped twice, so the device's address is the host's address
// with a tag in the unused top byte.
hsa_status_t hsa_amd_memory_lock_to_pool(void *host_ptr, size_t size, hsa_agent_t *agents,
                                         int num_agent, hsa_amd_memory_pool_t pool, uint32_t flags,
                                         void **agent_ptr) {
    (void)size, (void)agents, (void)num_agent, (void)pool, (void)flags;
    static _Atomic uint64_t locks;
    const uint64_t tag = 1 + atomic_fetch_add(&locks, 1) % TAG_COUNT;
    *agent_ptr = (void *)((uintptr_t)host_ptr | tag << TAG_SHIFT);
    return HSA_STATUS_SUCCESS;
}

// Allocations are not tracked here. HIP keeps its own table of them.
hsa_status_t hsa_amd_pointer_info(const void *ptr, hsa_amd_pointer_info_t *info,
                                  void *(*alloc)(size_t), uint32_t *num_agents_accessible,
                                  hsa_agent_t **accessible) {
    (void)ptr, (void)alloc, (void)num_agents_accessible, (void)accessible;
    info->type = HSA_EXT_POINTER_TYPE_UNKNOWN;
    return HSA_STATUS_SUCCESS;
}
