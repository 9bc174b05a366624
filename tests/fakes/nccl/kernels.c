// A kernel arrives at the board when the simulator starts it, and ends when its peers have arrived
// and the bytes have had time to move. It moves no data.
#include "tests/fakes/cuda/sim.h"
#include "tests/fakes/nccl/internal.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    PARTS_IN_KERNEL = 8,
    LATENCY_NS = 10000,
    BYTES_PER_NS = 10,
};

struct part {
    int lane;
    size_t bytes;
    uint64_t word; // Only parts with the same word match.
    uint64_t number;
};

struct kernel {
    struct gt_sim_meeting meeting;
    struct seat seat;
    uint64_t run;
    bool is_captured;
    struct kernel *older; // in the list of captured kernels, which are never freed
    size_t count;
    struct part parts[PARTS_IN_KERNEL];
};

static _Atomic(struct kernel *) newest_captured;

// Raises `*last_ns` to the time at which the rank arrived. Returns false if it has not.
static bool has_arrived(const struct kernel *kernel, const struct part *part, int rank, int lane,
                        int64_t *last_ns) {
    const struct arrival *arrival = board_look(kernel->seat, rank, lane, part->number);
    if (arrival && arrival->time_ns > *last_ns) {
        *last_ns = arrival->time_ns;
    }
    return arrival && arrival->word == part->word;
}

static bool have_peers_arrived(const struct kernel *kernel, const struct part *part,
                               int64_t *last_ns) {
    int own = kernel->seat.rank;
    if (part->lane >= FIRST_RECEIVE_LANE) {
        return has_arrived(kernel, part, part->lane - FIRST_RECEIVE_LANE, FIRST_SEND_LANE + own,
                           last_ns);
    }
    if (part->lane >= FIRST_SEND_LANE) {
        return has_arrived(kernel, part, part->lane - FIRST_SEND_LANE, FIRST_RECEIVE_LANE + own,
                           last_ns);
    }
    bool have_all = true;
    for (int rank = 0; rank < kernel->seat.ranks; rank++) {
        have_all &= has_arrived(kernel, part, rank, COLLECTIVE_LANE, last_ns);
    }
    return have_all;
}

static int64_t end_ns(struct gt_sim_meeting *meeting, uint64_t run, int64_t start_ns) {
    struct kernel *kernel = (struct kernel *)meeting;
    int64_t last_ns = start_ns;
    int64_t moving_ns = LATENCY_NS;
    bool has_met = true;
    for (size_t i = 0; kernel->run != run && i < kernel->count; i++) {
        struct part *part = &kernel->parts[i];
        part->number = board_arrive(kernel->seat, part->lane, start_ns, part->word);
    }
    kernel->run = run;
    for (size_t i = 0; i < kernel->count; i++) {
        has_met &= have_peers_arrived(kernel, &kernel->parts[i], &last_ns);
        moving_ns += (int64_t)(kernel->parts[i].bytes / BYTES_PER_NS);
    }
    if (!has_met && board_is_aborted(kernel->seat)) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC_RAW, &now);
        last_ns = now.tv_sec * 1000000000 + now.tv_nsec;
    } else if (!has_met) {
        return 0;
    }
    if (!kernel->is_captured) {
        free(kernel);
    }
    return last_ns + moving_ns;
}

static bool is_for(ncclComm_t comm, const struct job *job) {
    return job->kind == JOB_COLLECTIVE && job->comm == comm;
}

static bool copy_shares(ncclComm_t comm, const struct job *job) {
    bool ok = true;
    for (int rank = 0; rank < comm->seat.ranks; rank++) {
        ok &= gpu_copy(comm->device, (char *)job->to + (size_t)rank * job->bytes, job->from,
                       job->bytes, job->stream);
    }
    return ok;
}

// Returns a kernel for the next of the jobs, and moves `*jobs` past them.
static struct kernel *make_kernel(ncclComm_t comm, const struct job **jobs) {
    struct kernel *kernel = calloc(1, sizeof *kernel);
    for (const struct job *job; kernel && (job = *jobs); *jobs = job->next) {
        if (is_for(comm, job) && kernel->count == PARTS_IN_KERNEL) {
            break;
        }
        if (is_for(comm, job)) {
            uint64_t kind = strlen(job->name) << 8 | (unsigned char)job->name[3];
            kernel->parts[kernel->count++] =
                (struct part){job->lane, job->bytes, .word = job->bytes << 16 | kind};
        }
    }
    return kernel;
}

// All of a group's kernels go to the stream of its last collective.
bool kernels_launch(ncclComm_t comm, const struct job *jobs) {
    cudaStream_t stream = NULL;
    if (getenv("FAKE_NCCL_COPY_ENGINES") && !jobs->next && strcmp(jobs->name, "AllGather") == 0) {
        return copy_shares(comm, jobs);
    }
    for (const struct job *job = jobs; job; job = job->next) {
        stream = is_for(comm, job) ? job->stream : stream;
    }
    while (jobs) {
        const char *name = jobs->name;
        struct kernel *kernel = make_kernel(comm, &jobs);
        if (!kernel) {
            return false;
        }
        kernel->meeting.end_ns = end_ns;
        kernel->seat = comm->seat;
        kernel->is_captured = gpu_is_capturing(comm->device, stream);
        if (kernel->is_captured) {
            kernel->older = atomic_exchange(&newest_captured, kernel);
        }
        if (!gpu_launch(comm->device, name, stream, kernel)) {
            return false;
        }
    }
    return true;
}
