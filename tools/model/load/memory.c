#include "tools/model/load/memory.h"

#include <stdlib.h>

#include "tools/base/alloc.h"

struct allocation {
    struct gt_memory_use *pool;
    uint64_t bytes, context;
    uint64_t made_ns; /* when its call returned, or 0 */
    uint64_t visited_ns;
    const struct gt_place *origin;
};

static void visit_change(const struct gt_memory *memory, const struct allocation *allocation,
                         int change, const struct gt_call *call) {
    struct gt_memory_use *pool = allocation->pool;
    pool->change = change;
    pool->changed_bytes = allocation->bytes;
    pool->allocated_ns = allocation->visited_ns;
    pool->origin = allocation->origin;
    pool->call = call;
    pool->time_ns = memory->trace->last_ns;
    memory->visitor->memory(memory->visitor->user, pool);
}

/* Returns the device that the record names by ordinal. If there is no such device, returns the
 * device of the record's context or stream, or NULL if the record has neither. */
static const struct gt_device *device_of(struct gt_definitions *definitions,
                                         const struct gt_rec_alloc *record) {
    const struct gt_device *owner =
        record->context ? gt_definitions_context(definitions, record->context)->context.device
        : record->stream
            ? gt_definitions_stream(definitions, record->stream)->stream.context->device
            : NULL;
    if (owner && owner->ordinal + 1 == record->device_plus_1) {
        return owner;
    }
    size_t position = 0;
    const struct gt_device *device;
    while ((device = gt_definitions_next(definitions, GT_REC_DEVICE, &position))) {
        if (device->ordinal + 1 == record->device_plus_1 &&
            (!owner || device->vendor == owner->vendor)) {
            return device;
        }
    }
    return owner;
}

/* Returns the pool that an allocation counts in. Returns NULL for a reserved or mapped address
 * range, which takes no memory, and for device memory whose device is unknown. */
static struct gt_memory_use *pool_of(struct gt_memory *memory, const struct gt_rec_alloc *record) {
    struct gt_memory_use kind = {.pool = GT_POOL_DEVICE};
    if (record->kind == GT_MEMORY_MANAGED) {
        kind.pool = GT_POOL_MANAGED;
    } else if (record->kind == GT_MEMORY_PINNED || record->kind == GT_MEMORY_REGISTERED ||
               record->kind == GT_MEMORY_PHYSICAL_HOST) {
        kind.pool = GT_POOL_PINNED;
    } else if ((record->kind != GT_MEMORY_DEVICE && record->kind != GT_MEMORY_ARRAY &&
                record->kind != GT_MEMORY_PHYSICAL) ||
               !(kind.device = device_of(memory->trace->definitions, record))) {
        return NULL;
    }
    uint64_t key = kind.device ? (uintptr_t)kind.device : kind.pool;
    struct gt_memory_use *pool = gt_idmap_get(&memory->pools, key);
    if (!pool) {
        pool = gt_alloc(sizeof *pool);
        *pool = kind;
        gt_put(&memory->pools, key, pool);
    }
    return pool;
}

static void release(const struct gt_memory *memory, struct allocation *allocation, int change,
                    const struct gt_call *call) {
    allocation->pool->bytes -= allocation->bytes;
    visit_change(memory, allocation, change, call);
    free(allocation);
}

/* Adds an allocation to its pool. Under --max-size, each segment repeats the ALLOC records of the
 * live allocations, without their calls. Such a repeat is ignored if the allocation is already
 * known. */
static void add_alloc(struct gt_memory *memory, const struct gt_rec_alloc *record,
                      const struct gt_call *call) {
    uint64_t key = gt_allocation_key(record->kind, record->address);
    struct gt_memory_use *pool = pool_of(memory, record);
    struct allocation *earlier = gt_idmap_get(&memory->allocations, key);
    if (!pool || (!call && earlier && earlier->bytes == record->bytes)) {
        return;
    }
    if (earlier) {
        release(memory, earlier, GT_FREED, NULL);
    }
    struct allocation *allocation = gt_alloc(sizeof *allocation);
    *allocation = (struct allocation){
        .pool = pool,
        .bytes = record->bytes,
        .context = record->context,
        .made_ns = call ? call->end_ns : 0,
        .visited_ns = memory->trace->last_ns,
        .origin = call ? call->place : NULL,
    };
    if (!call && memory->places) {
        allocation->origin = gt_places_find(memory->places, record->stack, record->origin, NULL);
    }
    gt_put(&memory->allocations, key, allocation);
    pool->bytes += record->bytes;
    visit_change(memory, allocation, GT_ALLOCATED, call);
}

/* Releases the allocation that a FREE record names, unless it was made after the freeing call
 * began. That happens when another thread is given the same address before the freeing call has
 * returned. */
static void add_free(struct gt_memory *memory, const struct gt_rec_free *record,
                     const struct gt_call *call) {
    uint64_t key = gt_allocation_key(record->kind, record->address);
    const struct allocation *allocation = gt_idmap_get(&memory->allocations, key);
    if (allocation && (!call || allocation->made_ns <= call->start_ns)) {
        release(memory, gt_idmap_take(&memory->allocations, key), GT_FREED, call);
    }
}

struct ending {
    const struct gt_memory *memory;
    uint64_t context;
};

static bool release_if_in_context(void *allocation, void *user) {
    const struct ending *ending = user;
    bool dies = ((struct allocation *)allocation)->context == ending->context;
    if (dies) {
        release(ending->memory, allocation, GT_FREED_WITH_CONTEXT, NULL);
    }
    return dies;
}

void gt_memory_add(struct gt_memory *memory, const struct gt_record *record,
                   const struct gt_call *call) {
    if (record->type == GT_REC_ALLOC) {
        add_alloc(memory, &record->alloc, call);
    } else if (record->type == GT_REC_FREE) {
        add_free(memory, &record->free, call);
    } else if (record->life.object == GT_OBJECT_CONTEXT && record->life.ended &&
               record->life.definition) {
        gt_idmap_remove_if(&memory->allocations, release_if_in_context,
                           &(struct ending){memory, record->life.definition});
    }
}

void gt_memory_release_all(struct gt_memory *memory) {
    size_t position = 0;
    for (struct allocation *allocation;
         (allocation = gt_next_item(&memory->allocations, &position));) {
        release(memory, allocation, GT_FREED, NULL);
    }
    gt_idmap_clear(&memory->allocations, NULL);
}

void gt_memory_free(struct gt_memory *memory) {
    gt_idmap_clear(&memory->allocations, free);
    gt_idmap_clear(&memory->pools, free);
}
