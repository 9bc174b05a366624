// Slots for the objects behind handles.
#include "tests/fakes/cuda/internal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#pragma weak __lsan_register_root_region
void __lsan_register_root_region(const void *start, size_t bytes);

static size_t chunk_slots(size_t chunk) {
    return (size_t)64 << chunk;
}

static size_t chunk_of(size_t *index) {
    size_t chunk = 0;
    while (*index >= chunk_slots(chunk)) {
        *index -= chunk_slots(chunk++);
    }
    return chunk;
}

void *sim_pool_at(const struct sim_pool *pool, size_t index) {
    size_t chunk = chunk_of(&index);
    return pool->chunks[chunk] + index * pool->slot_bytes;
}

static char *new_chunk(const struct sim_pool *pool, size_t chunk) {
    if (chunk > 0 || !pool->first_address) {
        return calloc(chunk_slots(chunk), pool->slot_bytes);
    }
    size_t bytes = chunk_slots(chunk) * pool->slot_bytes;
    char *slots = mmap((void *)pool->first_address, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slots == MAP_FAILED) {
        return NULL;
    }
    // Register the mapping with LeakSanitizer, which does not otherwise look for pointers in mapped
    // memory.
    if (__lsan_register_root_region) {
        __lsan_register_root_region(slots, bytes);
    }
    return slots;
}

static struct sim_object *fresh_slot(struct sim_pool *pool) {
    size_t index = pool->used;
    size_t chunk = chunk_of(&index);
    if (chunk >= SIM_COUNT(pool->chunks)) {
        return NULL;
    }
    if (!pool->chunks[chunk]) {
        pool->chunks[chunk] = new_chunk(pool, chunk);
    }
    return pool->chunks[chunk] ? sim_pool_at(pool, pool->used++) : NULL;
}

void *sim_pool_new(struct sim_pool *pool, struct sim_context *context) {
    struct sim_object *object = pool->free ? pool->free : fresh_slot(pool);
    if (!object) {
        return NULL;
    }
    pool->free = object->next_free;
    memset(object, 0, pool->slot_bytes);
    *object = (struct sim_object){.live = true, .id = sim_next_id(), .context = context};
    return object;
}

void sim_pool_free(struct sim_pool *pool, struct sim_object *object) {
    *object = (struct sim_object){.next_free = pool->free};
    pool->free = object;
}

void *sim_pool_slot(const struct sim_pool *pool, const void *handle) {
    for (size_t chunk = 0; chunk < SIM_COUNT(pool->chunks) && pool->chunks[chunk]; chunk++) {
        uintptr_t offset = (uintptr_t)handle - (uintptr_t)pool->chunks[chunk];
        if (offset < chunk_slots(chunk) * pool->slot_bytes) {
            return offset % pool->slot_bytes == 0 ? pool->chunks[chunk] + offset : NULL;
        }
    }
    return NULL;
}

void *sim_pool_find(const struct sim_pool *pool, const void *handle) {
    struct sim_object *object = sim_pool_slot(pool, handle);
    return object && object->live ? object : NULL;
}
