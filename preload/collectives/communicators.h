/* The program's NCCL and RCCL communicators: the identity that their ranks agree on, and the
 * sequences of their collectives. A handle is only ever a key here. Thread-safe. */
#ifndef GT_PRELOAD_COLLECTIVES_COMMUNICATORS_H
#define GT_PRELOAD_COLLECTIVES_COMMUNICATORS_H

#include "formats/trace/record.h"

/* What gtrace knows of a communicator. It is passed by value, because another thread may abort the
 * communicator at any time. */
struct gt_communicator_facts {
    struct gt_rec_communicator record; /* `id` is 0 until `ranks` and `rank` are known */
    bool is_nonblocking;               /* a thread of the library may launch its work */
    unsigned device_plus_1;            /* 0 until it is needed */
};

/* Returns whether the process has had a communicator. */
bool gt_communicators_were_made(void);

/* Adds a new communicator, in place of any that had the handle. If `facts` has ranks, this records
 * the definition. */
void gt_communicators_add(const void *handle, struct gt_communicator_facts facts);

/* Adds what the library has said of a communicator, and sets `facts` to all that is then known. */
void gt_communicators_complete(const void *handle, struct gt_communicator_facts *facts);

/* Notes a communicator whose handle the library will store at `address` once it has made it.
 * `group` stands for the open group whose end will make it, or is NULL. */
void gt_communicators_expect(void *const *address, const void *group,
                             struct gt_communicator_facts facts);

/* Adds one of the communicators that were expected with this `group`, and returns its handle.
 * Returns NULL if no more have been stored, and the rest then belong to no group. If `group` is
 * NULL, the program may have reused its variable, so the handle must not be passed to the library.
 */
void *gt_communicators_take_arrived(const void *group);

bool gt_communicators_get(const void *handle, struct gt_communicator_facts *facts);

/* Call it before the communicator is destroyed, as another may then get its handle. */
void gt_communicators_end(const void *handle);

/* Returns the identity of a communicator that a rank makes from these unique ids. */
uint64_t gt_communicators_identity(const void *ids, size_t bytes, int rank);

/* Returns an identity that no other process makes. */
uint64_t gt_communicators_local_identity(void);

/* Returns the `identity`, `seed` and `scale` of a child of this communicator, which are 0 if its
 * own identity is unknown. Exactly the ranks that make the same call must give the same `call`, and
 * those that share the child the same `color`. */
struct gt_rec_communicator gt_communicators_child(const void *parent, uint64_t call, int color);

/* Gives the collective the next number of its sequence. Returns false if its communicator has
 * ended. */
bool gt_communicators_number(struct gt_rec_collective *collective);

/* Takes back the latest number of the collective's sequence. */
void gt_communicators_unnumber(const struct gt_rec_collective *collective);

#endif
