/* The traces that one command was given, on one clock, and what to call each process and GPU. */
#ifndef GT_TOOLS_MODEL_JOB_H
#define GT_TOOLS_MODEL_JOB_H

#include "formats/trace/record.h"
#include "tools/base/error.h"
#include "tools/base/names.h"

/* One trace, as its first record describes it. */
struct gt_member {
    struct gt_job *job;
    size_t index;
    const char *path;
    char *host, *program; /* the last part of its command's first word */
    char *label;          /* "rank 3" or "python 4120", then " on node7" if the hosts differ */
    uint64_t pid;
    uint64_t number; /* one for each of a job, below 2^24; the pid if that was free */
    int64_t rank;    /* -1 if none */
    uint64_t origin_ns, origin_unix_ns, clock;
    uint64_t alive_ns; /* about when it ended; 0 if that is not known */
    uint64_t start_ns; /* its origin in the job's time */
    uint64_t first_range_id;
};

struct gt_gpu {
    uint64_t number;
    char *name, *uuid;
};

struct gt_job {
    struct gt_member *members; /* by rank, and otherwise as they were named */
    size_t count;
    uint64_t origin_unix_ns; /* time 0: the earliest process's start; 0 if none is known */
    bool has_many_hosts;
    bool uses_wall_clock; /* to line up processes that share no other */
    struct gt_gpu *gpus;  /* those of the members that have been read */
    size_t gpu_count, gpu_capacity;
    struct gt_names gpu_keys;
    struct gt_idmap gpu_numbers;
    uint64_t next_gpu_number;
};

/* Fails if one is no readable trace. It keeps no file open. The paths must outlive it, and it must
 * not move. Free it either way. */
bool gt_job_open(struct gt_job *job, const struct gt_names *paths, struct gt_error *error);
void gt_job_free(struct gt_job *job);

/* From a time in the member's trace to nanoseconds since the job's start. */
static inline uint64_t gt_member_time(const struct gt_member *member, uint64_t ns) {
    return member->start_ns + (ns > member->origin_ns ? ns - member->origin_ns : 0);
}

/* The number of a member's device, by which the job knows it from now on. */
uint64_t gt_member_add_gpu(struct gt_member *member, const struct gt_rec_device *device);

#endif
