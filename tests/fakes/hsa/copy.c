// Copies by the DMA engines. Each copy has its own sim_lane, so it waits only for the signals that
// it depends on, and not for other copies.
#include "tests/fakes/hsa/internal.h"

#include <stdlib.h>

enum {
    LATENCY_NS = 6000,
    GAP_NS = 2000,
    SETUP_NS = 2000,
    BYTES_PER_NS = 25,
};

static void move_rows(const struct sim_item *item) {
    const hsa_pitched_ptr_t *to = &item->copy.to, *from = &item->copy.from;
    for (size_t z = 0; z < item->copy.depth; z++) {
        for (size_t y = 0; y < item->copy.height; y++) {
            memmove((char *)to->base + z * to->slice + y * to->pitch,
                    (char *)from->base + z * from->slice + y * from->pitch, item->copy.width);
        }
    }
}

static void free_lane(struct sim_lane *lane) {
    free(lane);
}

static hsa_status_t submit(const struct sim_copy *copy, hsa_amd_copy_direction_t direction,
                           uint32_t dependency_count, const hsa_signal_t *dependencies,
                           hsa_signal_t completion) {
    static const char *const NAMES[] = {
        [hsaHostToHost] = "HtoH",
        [hsaHostToDevice] = "HtoD",
        [hsaDeviceToHost] = "DtoH",
        [hsaDeviceToDevice] = "DtoD",
    };
    sim_lock();
    struct sim_item *item = sim_item_create(completion, dependency_count);
    for (uint32_t i = 0; i < dependency_count; i++) {
        sim_item_wait_for_zero(item, dependencies[i]);
    }
    item->kind = "copy";
    item->name = sim_copy_text(NAMES[direction]);
    item->bytes = copy->width * copy->height * copy->depth;
    item->copy = *copy;
    item->copy.to.base = sim_host_address(copy->to.base);
    item->copy.from.base = sim_host_address(copy->from.base);
    item->work = move_rows;
    item->earliest_ns = sim_now() + LATENCY_NS;
    item->gap_ns = GAP_NS;
    item->duration_ns = SETUP_NS + (int64_t)(item->bytes / BYTES_PER_NS);
    struct sim_lane *lane = sim_allocate(sizeof *lane);
    lane->retire = free_lane;
    sim_lane_append(lane, item);
    sim_unlock();
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_async_copy(void *dst, hsa_agent_t dst_agent, const void *src,
                                       hsa_agent_t src_agent, size_t size, uint32_t num_dep_signals,
                                       const hsa_signal_t *dep_signals,
                                       hsa_signal_t completion_signal) {
    static const hsa_amd_copy_direction_t DIRECTIONS[2][2] = {
        {hsaHostToHost, hsaHostToDevice},
        {hsaDeviceToHost, hsaDeviceToDevice},
    };
    const struct sim_copy copy = {{.base = dst}, {.base = (void *)src}, size, 1, 1};
    return submit(&copy, DIRECTIONS[src_agent.handle != CPU_AGENT][dst_agent.handle != CPU_AGENT],
                  num_dep_signals, dep_signals, completion_signal);
}

static hsa_pitched_ptr_t corner(const hsa_pitched_ptr_t *area, const hsa_dim3_t *offset) {
    hsa_pitched_ptr_t moved = *area;
    moved.base = (char *)area->base + offset->z * area->slice + offset->y * area->pitch + offset->x;
    return moved;
}

hsa_status_t
hsa_amd_memory_async_copy_rect(const hsa_pitched_ptr_t *dst, const hsa_dim3_t *dst_offset,
                               const hsa_pitched_ptr_t *src, const hsa_dim3_t *src_offset,
                               const hsa_dim3_t *range, hsa_agent_t copy_agent,
                               hsa_amd_copy_direction_t dir, uint32_t num_dep_signals,
                               const hsa_signal_t *dep_signals, hsa_signal_t completion_signal) {
    (void)copy_agent;
    const struct sim_copy copy = {corner(dst, dst_offset), corner(src, src_offset), range->x,
                                  range->y, range->z};
    return submit(&copy, dir, num_dep_signals, dep_signals, completion_signal);
}

hsa_status_t hsa_memory_copy(void *dst, const void *src, size_t size) {
    memmove(sim_host_address(dst), sim_host_address(src), size);
    return HSA_STATUS_SUCCESS;
}

// Only newer HSA headers declare the next two functions, so they are declared here under other
// names to avoid a clash.
hsa_status_t copy_on_engine(void *dst, hsa_agent_t dst_agent, const void *src,
                            hsa_agent_t src_agent, size_t size, uint32_t num_dep_signals,
                            const hsa_signal_t *dep_signals, hsa_signal_t completion_signal,
                            uint32_t engine,
                            bool force) __asm__("hsa_amd_memory_async_copy_on_engine");
hsa_status_t engine_status(hsa_agent_t dst_agent, hsa_agent_t src_agent,
                           uint32_t *free_engines) __asm__("hsa_amd_memory_copy_engine_status");

hsa_status_t copy_on_engine(void *dst, hsa_agent_t dst_agent, const void *src,
                            hsa_agent_t src_agent, size_t size, uint32_t num_dep_signals,
                            const hsa_signal_t *dep_signals, hsa_signal_t completion_signal,
                            uint32_t engine, bool force) {
    (void)engine, (void)force;
    return hsa_amd_memory_async_copy(dst, dst_agent, src, src_agent, size, num_dep_signals,
                                     dep_signals, completion_signal);
}

hsa_status_t engine_status(hsa_agent_t dst_agent, hsa_agent_t src_agent, uint32_t *free_engines) {
    (void)dst_agent, (void)src_agent;
    *free_engines = 0x3;
    return HSA_STATUS_SUCCESS;
}
