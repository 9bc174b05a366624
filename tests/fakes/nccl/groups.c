#include "tests/fakes/nccl/internal.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static _Thread_local unsigned depth;
static _Thread_local struct job *first_job;
static _Thread_local ncclResult_t first_error;

// Ranks meet on the host to make a communicator, and to connect for its first collective.
static void arrive(struct job *job) {
    ncclComm_t comm = job->comm;
    bool connects = job->lane == COLLECTIVE_LANE && !comm->is_connected;
    if (job->kind != JOB_COLLECTIVE || connects) {
        comm->is_connected |= connects;
        job->has_met = true;
        job->number = board_arrive(comm->seat, HOST_LANE, 0,
                                   (uint64_t)(uint32_t)job->color << 32 | (uint32_t)job->key);
    }
}

static ncclResult_t await_others(const struct job *job) {
    struct seat seat = job->comm->seat;
    for (int rank = 0; job->has_met && rank < seat.ranks; rank++) {
        while (!board_look(seat, rank, HOST_LANE, job->number)) {
            if (board_is_aborted(seat)) {
                return ncclInternalError;
            }
            usleep(200);
        }
    }
    return ncclSuccess;
}

static bool is_first_collective(const struct job *jobs, const struct job *job) {
    while (jobs->kind != JOB_COLLECTIVE || jobs->comm != job->comm) {
        jobs = jobs->next;
    }
    return jobs == job;
}

static void release(struct job *jobs, ncclResult_t state) {
    for (struct job *job = jobs, *next; job; job = next) {
        next = job->next;
        if (job->comm->users == 1) {
            job->comm->state = state;
        }
        job->comm->users--;
        free(job);
    }
}

static ncclResult_t run(struct job *jobs) {
    ncclResult_t result = ncclSuccess;
    for (struct job *job = jobs; job; job = job->next) {
        arrive(job);
    }
    for (const struct job *job = jobs; job && !result; job = job->next) {
        result = await_others(job);
    }
    for (const struct job *job = jobs; job && !result; job = job->next) {
        if (job->kind == JOB_SPLIT) {
            comm_finish_split(job, job->number);
        } else if (job->kind == JOB_JOIN && job->made) {
            __atomic_store_n(job->made, job->comm, __ATOMIC_RELEASE);
        } else if (job->kind == JOB_COLLECTIVE && is_first_collective(jobs, job)) {
            result = kernels_launch(job->comm, job) ? ncclSuccess : ncclUnhandledCudaError;
        }
    }
    release(jobs, result);
    return result;
}

static void *run_in_thread(void *jobs) {
    run(jobs);
    return NULL;
}

static ncclResult_t end_group(bool runs) {
    struct job *jobs = first_job;
    ncclResult_t error = first_error;
    pthread_t thread;
    if (!depth) {
        return ncclInvalidUsage;
    }
    if (--depth) {
        return ncclSuccess;
    }
    first_job = NULL;
    first_error = ncclSuccess;
    if (error || !runs) {
        release(jobs, ncclSuccess);
        return error;
    }
    if (!jobs || !jobs->comm->is_nonblocking) {
        return run(jobs);
    }
    for (const struct job *job = jobs; job; job = job->next) {
        job->comm->state = ncclInProgress;
    }
    return pthread_create(&thread, NULL, run_in_thread, jobs) || pthread_detach(thread)
               ? ncclSystemError
               : ncclInProgress;
}

ncclResult_t ncclGroupStart(void) {
    depth++;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) {
    return end_group(true);
}

ncclResult_t ncclGroupSimulateEnd(ncclSimInfo_t *info) {
    (void)info;
    return end_group(false);
}

// A refused call sets errno, so that a test can see whether that reaches the program.
ncclResult_t group_add(struct job job, ncclResult_t error) {
    struct job **link = &first_job;
    while (*link) {
        link = &(*link)->next;
    }
    depth++;
    if (!error && job.comm && (*link = malloc(sizeof job))) {
        **link = job;
        job.comm->users++;
    }
    first_error = first_error ? first_error : error;
    ncclResult_t result = end_group(true);
    if (error) {
        errno = EDOM;
    }
    return error ? error : result;
}
