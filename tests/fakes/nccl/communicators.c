#include "tests/fakes/nccl/internal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_COMMS = 64
};

// A new communicator gets the handle of the first one that has been destroyed.
static struct ncclComm comms[MOST_COMMS];
static _Atomic bool is_taken[MOST_COMMS];

static uint64_t child_key(uint64_t key, uint64_t number) {
    return (key * UINT64_C(0x9e3779b97f4a7c15) + number + 1) * UINT64_C(0xd6e8feb86659fd93) | 1;
}

static bool is_nonblocking(const ncclConfig_t *config, ncclComm_t parent) {
    return config ? !config->blocking : parent && parent->is_nonblocking;
}

static ncclComm_t new_comm(struct unique_id id, int ranks, int rank, int device, bool nonblocking) {
    struct board *board = rank >= 0 && rank < ranks && ranks <= MOST_RANKS ? board_open(&id) : NULL;
    for (int i = 0; board && i < MOST_COMMS; i++) {
        if (!atomic_exchange(&is_taken[i], true)) {
            comms[i] =
                (struct ncclComm){id, {board, ranks, rank}, device, .is_nonblocking = nonblocking};
            return &comms[i];
        }
    }
    return NULL;
}

static struct unique_id unpack(const ncclUniqueId *packed) {
    struct unique_id id;
    memcpy(&id, packed, sizeof id);
    id.path[sizeof id.path - 1] = '\0';
    return id;
}

// The last byte shows whether all of an id arrives when it is passed by value.
static void pack(struct unique_id id, ncclUniqueId *packed) {
    *packed = (ncclUniqueId){.internal[sizeof *packed - 1] = '$'};
    memcpy(packed, &id, sizeof id);
}

ncclResult_t comm_check(ncclComm_t comm) {
    return !comm || comm->state == ncclInProgress ? ncclInvalidArgument : comm->state;
}

ncclResult_t ncclGetVersion(int *version) {
    const char *setting = getenv("FAKE_NCCL_VERSION");
    *version = setting ? (int)strtol(setting, NULL, 10) : 22809;
    return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
    struct unique_id made;
    bool ok = board_new_id(&made);
    pack(made, id);
    return ok ? ncclSuccess : ncclSystemError;
}

// Before 2.14, and for a child in any version, the handle is stored only when the job has finished.
static ncclResult_t join(ncclComm_t *made, ncclComm_t comm, bool is_child) {
    int version;
    ncclGetVersion(&version);
    bool stores_late = is_child || version < 21400;
    if (made) {
        *made = stores_late ? NULL : comm;
    }
    return group_add((struct job){JOB_JOIN, comm, .made = stores_late ? made : NULL},
                     made && comm ? ncclSuccess : ncclInvalidArgument);
}

static ncclResult_t init(ncclComm_t *made, int ranks, const ncclUniqueId *id, int rank, int device,
                         const ncclConfig_t *config) {
    bool is_whole = id && id->internal[sizeof *id - 1] == '$';
    return join(made,
                is_whole ? new_comm(unpack(id), ranks, rank, device, is_nonblocking(config, NULL))
                         : NULL,
                false);
}

ncclResult_t ncclCommInitRank(ncclComm_t *made, int ranks, ncclUniqueId id, int rank) {
    return ncclCommInitRankConfig(made, ranks, id, rank, NULL);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *made, int ranks, ncclUniqueId id, int rank,
                                    ncclConfig_t *config) {
    return init(made, ranks, &id, rank, gpu_current_device(), config);
}

ncclResult_t ncclCommInitRankScalable(ncclComm_t *made, int ranks, int rank, int id_count,
                                      ncclUniqueId *ids, ncclConfig_t *config) {
    return init(made, ranks, id_count > 0 ? ids : NULL, rank, gpu_current_device(), config);
}

ncclResult_t ncclCommInitAll(ncclComm_t *made, int ranks, const int *devices) {
    ncclUniqueId id;
    ncclGetUniqueId(&id);
    ncclGroupStart();
    for (int rank = 0; rank < ranks; rank++) {
        init(&made[rank], ranks, &id, rank, devices ? devices[rank] : rank, NULL);
    }
    return ncclGroupEnd();
}

// Like NCCL's, it reports success while a non-blocking split is still in progress.
ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *made,
                           ncclConfig_t *config) {
    *made = NULL;
    ncclResult_t result = group_add((struct job){JOB_SPLIT, comm, made, color, key,
                                                 .is_nonblocking = is_nonblocking(config, comm)},
                                    comm_check(comm));
    return result == ncclInProgress ? ncclSuccess : result;
}

void comm_finish_split(const struct job *job, uint64_t number) {
    struct seat seat = job->comm->seat;
    struct unique_id id = job->comm->id;
    int ranks = 0;
    int rank = 0;
    for (int other = 0; other < seat.ranks; other++) {
        uint64_t word = board_look(seat, other, HOST_LANE, number)->word;
        int key = (int)(uint32_t)word;
        if ((int)(word >> 32) == job->color) {
            ranks++;
            rank += key < job->key || (key == job->key && other < seat.rank);
        }
    }
    id.key = child_key(child_key(id.key, number), (uint64_t)job->color);
    if (job->color != NCCL_SPLIT_NOCOLOR) {
        __atomic_store_n(job->made,
                         new_comm(id, ranks, rank, job->comm->device, job->is_nonblocking),
                         __ATOMIC_RELEASE);
    }
}

ncclResult_t ncclCommShrink(ncclComm_t comm, int *excluded, int count, ncclComm_t *made,
                            ncclConfig_t *config, int flags) {
    struct unique_id id = comm->id;
    uint64_t mask = 0;
    int rank = comm->seat.rank;
    (void)flags;
    for (int i = 0; i < count; i++) {
        mask |= UINT64_C(1) << (32 + excluded[i]);
        rank -= excluded[i] < comm->seat.rank;
    }
    id.key = child_key(id.key, mask);
    return join(
        made,
        new_comm(id, comm->seat.ranks - count, rank, comm->device, is_nonblocking(config, comm)),
        true);
}

static struct unique_id next_grown_id(ncclComm_t comm) {
    struct unique_id id = comm->id;
    id.key = child_key(id.key, UINT64_MAX - 1 - comm->grows);
    return id;
}

ncclResult_t ncclCommGetUniqueId(ncclComm_t comm, ncclUniqueId *id) {
    pack(next_grown_id(comm), id);
    return ncclSuccess;
}

ncclResult_t ncclCommGrow(ncclComm_t comm, int ranks, const ncclUniqueId *id, int rank,
                          ncclComm_t *made, ncclConfig_t *config) {
    ncclComm_t grown =
        new_comm(comm ? next_grown_id(comm) : unpack(id), ranks, comm ? comm->seat.rank : rank,
                 gpu_current_device(), is_nonblocking(config, comm));
    if (comm) {
        comm->grows++;
    }
    return join(made, grown, true);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    return comm_check(comm);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    while (comm && comm->users) {
        usleep(100);
    }
    if (comm) {
        is_taken[comm - comms] = false;
    }
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    if (comm) {
        board_abort(comm->seat);
    }
    return ncclCommDestroy(comm);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
    if (!comm || !state) {
        return ncclInvalidArgument;
    }
    *state = comm->state;
    return ncclSuccess;
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *ranks) {
    *ranks = comm ? comm->seat.ranks : 0;
    return comm_check(comm);
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank) {
    *rank = comm ? comm->seat.rank : 0;
    return comm_check(comm);
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device) {
    *device = comm ? comm->device : 0;
    return comm_check(comm);
}
