#include "preload/collectives/communicators.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/util/idmap.h"
#include "preload/base/config.h"
#include "preload/base/readable.h"
#include "preload/output/queue.h"

enum {
    /* One that fails is never stored, so the oldest make room for new ones. */
    MOST_EXPECTED = 256,
};

struct communicator {
    struct gt_communicator_facts facts;
    struct gt_idmap sequences; /* counts, by sequence_key */
    struct gt_idmap children;  /* counts, by the `call` that makes them */
};

struct expected {
    void *const *address;
    const void *group;
    struct gt_communicator_facts facts;
};

static struct gt_lock lock;
static _Atomic bool were_made;
static struct gt_idmap by_handle, by_id;
static struct gt_idmap uses_of_ids; /* counts, by a hash of the unique ids and the rank */
static struct expected expected[MOST_EXPECTED]; /* oldest first */
static size_t expected_count;

/* Returns the key's count, and adds `step` to it. A table holds each count plus 1. */
static uint64_t count_up(struct gt_idmap *counts, uint64_t key, int step) {
    uintptr_t count_plus_1 = (uintptr_t)gt_idmap_get(counts, key);
    uintptr_t count = count_plus_1 ? count_plus_1 - 1 : 0;
    if (count || step > 0) {
        gt_idmap_put(counts, key, (void *)(count + (uintptr_t)step + 1));
    }
    return count;
}

/* Ranks with different versions of gtrace must agree, so this is not one of the hashes in hash.h.
 */
static uint64_t combine(uint64_t identity, uint64_t number) {
    uint64_t hash = gt_hash_bytes(identity, &number, sizeof number);
    return hash ? hash : 1;
}

bool gt_communicators_were_made(void) {
    return GT_LOAD_RELAXED(were_made);
}

static void drop(const void *handle) {
    struct communicator *communicator = gt_idmap_take(&by_handle, (uintptr_t)handle);
    if (communicator) {
        gt_idmap_take(&by_id, communicator->facts.record.id);
        gt_retire(communicator->facts.record.id);
        gt_idmap_clear(&communicator->sequences, NULL);
        gt_idmap_clear(&communicator->children, NULL);
        free(communicator);
    }
}

static void complete(const void *handle, struct gt_communicator_facts *facts) {
    struct communicator *communicator = gt_idmap_get(&by_handle, (uintptr_t)handle);
    if (!communicator && (!(communicator = calloc(1, sizeof *communicator)) ||
                          !gt_idmap_put(&by_handle, (uintptr_t)handle, communicator))) {
        free(communicator);
        return;
    }
    struct gt_communicator_facts *kept = &communicator->facts;
    if (!kept->record.id) {
        *kept = *facts;
        kept->record.id =
            kept->record.ranks
                ? gt_define(&(struct gt_record){GT_REC_COMMUNICATOR, .communicator = kept->record})
                : 0;
    }
    if (kept->record.id) {
        gt_idmap_put(&by_id, kept->record.id, communicator);
    }
    kept->device_plus_1 = facts->device_plus_1 ? facts->device_plus_1 : kept->device_plus_1;
    *facts = *kept;
    were_made = true;
}

void gt_communicators_add(const void *handle, struct gt_communicator_facts facts) {
    gt_lock(&lock);
    drop(handle);
    complete(handle, &facts);
    gt_unlock(&lock);
}

void gt_communicators_complete(const void *handle, struct gt_communicator_facts *facts) {
    gt_lock(&lock);
    complete(handle, facts);
    gt_unlock(&lock);
}

static void remove_expected(size_t index) {
    memmove(&expected[index], &expected[index + 1], (--expected_count - index) * sizeof *expected);
}

void gt_communicators_expect(void *const *address, const void *group,
                             struct gt_communicator_facts facts) {
    gt_lock(&lock);
    for (size_t i = expected_count; i--;) {
        if (expected[i].address == address) {
            remove_expected(i);
        }
    }
    if (expected_count == MOST_EXPECTED) {
        remove_expected(0);
    }
    expected[expected_count++] = (struct expected){address, group, facts};
    gt_unlock(&lock);
}

/* The program's variable, which another thread may be writing, or which may be gone. */
__attribute__((no_sanitize("address", "thread"))) static void *read_handle(void *const *address) {
    return gt_is_readable(address, sizeof *address) ? *(void *const volatile *)address : NULL;
}

void *gt_communicators_take_arrived(const void *group) {
    void *handle = NULL;
    gt_lock(&lock);
    for (size_t i = expected_count; i-- && !handle;) {
        if (expected[i].group != group) {
            continue;
        }
        expected[i].group = NULL;
        if ((handle = read_handle(expected[i].address))) {
            if (gt_idmap_get(&by_handle, (uintptr_t)handle)) {
                handle = NULL; /* the variable has been reused */
            } else {
                complete(handle, &expected[i].facts);
            }
            remove_expected(i);
        }
    }
    gt_unlock(&lock);
    return handle;
}

bool gt_communicators_get(const void *handle, struct gt_communicator_facts *facts) {
    gt_lock(&lock);
    const struct communicator *communicator = gt_idmap_get(&by_handle, (uintptr_t)handle);
    *facts = communicator ? communicator->facts : (struct gt_communicator_facts){0};
    gt_unlock(&lock);
    return communicator;
}

void gt_communicators_end(const void *handle) {
    gt_lock(&lock);
    drop(handle);
    gt_unlock(&lock);
}

/* With NCCL_COMM_ID, all of a job's communicators may have the same unique id. */
uint64_t gt_communicators_identity(const void *ids, size_t bytes, int rank) {
    uint64_t hash = gt_hash_bytes(GT_HASH_START, ids, bytes);
    gt_lock(&lock);
    uint64_t earlier_uses = count_up(&uses_of_ids, combine(hash, (uint64_t)rank), 1);
    gt_unlock(&lock);
    return combine(hash, earlier_uses);
}

uint64_t gt_communicators_local_identity(void) {
    uint64_t host = gt_hash_bytes(GT_HASH_START, gt_config.host, strlen(gt_config.host));
    return combine(combine(host, (uint64_t)getpid()), gt_clock_ns(CLOCK_REALTIME));
}

/* A child's identity is linear in its parent's, so that a reader can replace the seed. */
struct gt_rec_communicator gt_communicators_child(const void *parent, uint64_t call, int color) {
    const uint64_t factor = UINT64_C(0x9e3779b97f4a7c15);
    struct gt_rec_communicator child = {0};
    gt_lock(&lock);
    struct communicator *communicator = gt_idmap_get(&by_handle, (uintptr_t)parent);
    if (communicator && communicator->facts.record.identity) {
        const struct gt_rec_communicator *own = &communicator->facts.record;
        uint64_t step =
            combine(combine(GT_HASH_START, call), count_up(&communicator->children, call, 1));
        child.identity = own->identity * factor + combine(step, (uint64_t)color);
        child.seed = own->seed;
        child.scale = own->scale * factor;
    }
    gt_unlock(&lock);
    return child;
}

static uint64_t sequence_key(const struct gt_rec_collective *collective) {
    bool has_peer =
        collective->kind == GT_COLLECTIVE_SEND || collective->kind == GT_COLLECTIVE_RECEIVE;
    return has_peer ? collective->peer_plus_1 << 8 | collective->kind : 0;
}

static bool step_sequence(const struct gt_rec_collective *collective, int step, uint64_t *number) {
    gt_lock(&lock);
    struct communicator *communicator = gt_idmap_get(&by_id, collective->communicator);
    if (communicator) {
        *number = count_up(&communicator->sequences, sequence_key(collective), step);
    }
    gt_unlock(&lock);
    return communicator;
}

bool gt_communicators_number(struct gt_rec_collective *collective) {
    return step_sequence(collective, 1, &collective->sequence);
}

void gt_communicators_unnumber(const struct gt_rec_collective *collective) {
    step_sequence(collective, -1, &(uint64_t){0});
}
