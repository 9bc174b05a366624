// What the parts of the fake NCCL share.
#ifndef GT_TESTS_FAKES_NCCL_INTERNAL_H
#define GT_TESTS_FAKES_NCCL_INTERNAL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "tests/fakes/nccl/nccl.h"

// board.c: the memory in which a communicator's ranks meet.

enum {
    MOST_RANKS = 16,
    // Each lane has a sequence of its own.
    HOST_LANE = 0,
    COLLECTIVE_LANE = 1,
    FIRST_SEND_LANE = 2,
    FIRST_RECEIVE_LANE = FIRST_SEND_LANE + MOST_RANKS,
    LANES = FIRST_RECEIVE_LANE + MOST_RANKS,
};

struct unique_id {
    char path[64]; // of the file that holds the boards
    uint64_t key;
};

struct arrival {
    _Atomic uint64_t number_plus_1;
    int64_t time_ns;
    uint64_t word;
};

// One rank's place at a board.
struct seat {
    struct board *board;
    int ranks, rank;
};

bool board_new_id(struct unique_id *id);
struct board *board_open(const struct unique_id *id);
// Returns the arrival's number in its lane.
uint64_t board_arrive(struct seat seat, int lane, int64_t time_ns, uint64_t word);
// Returns NULL if the rank has not arrived yet.
const struct arrival *board_look(struct seat seat, int rank, int lane, uint64_t number);
void board_abort(struct seat seat);
bool board_is_aborted(struct seat seat);

// communicators.c

struct ncclComm {
    struct unique_id id;
    struct seat seat;
    int device;
    bool is_nonblocking, is_connected;
    uint64_t grows;
    _Atomic ncclResult_t state;
    _Atomic int users; // the jobs that refer to it
};

struct job;

// Returns whether the communicator can take a call.
ncclResult_t comm_check(ncclComm_t comm);
// Finishes a split, in which the parent's ranks have met with this number.
void comm_finish_split(const struct job *job, uint64_t number);

// groups.c: every call is a job, which runs at the end of its group.

struct job {
    enum {
        JOB_JOIN,
        JOB_SPLIT,
        JOB_COLLECTIVE,
    } kind;
    ncclComm_t comm;
    // For a split. A join also stores `comm` there once it has finished, unless that is NULL.
    ncclComm_t *made;
    int color, key;
    bool is_nonblocking;
    // For a collective.
    const char *name;
    int lane;
    size_t bytes;
    const void *from;
    void *to;
    cudaStream_t stream;

    uint64_t number; // in the host's lane
    bool has_met;
    struct job *next;
};

// Adds the job, unless `error` is set. Outside a group, it also runs the job.
ncclResult_t group_add(struct job job, ncclResult_t error);

// kernels.c

// Launches the jobs in the list that are collectives of this communicator.
bool kernels_launch(ncclComm_t comm, const struct job *jobs);

// on_cuda.c or on_hip.c

int gpu_current_device(void);
bool gpu_is_capturing(int device, cudaStream_t stream);
bool gpu_launch(int device, const char *kind, cudaStream_t stream, void *parameter);
bool gpu_copy(int device, void *to, const void *from, size_t bytes, cudaStream_t stream);

#endif
