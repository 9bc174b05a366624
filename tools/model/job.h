/* A job is the set of traces that one command was asked to read. This module puts them on one time
 * axis, and gives each process and GPU a unique number and a label. */
#ifndef GT_TOOLS_MODEL_JOB_H
#define GT_TOOLS_MODEL_JOB_H

#include "formats/trace/record.h"
#include "tools/base/error.h"
#include "tools/base/names.h"
#include "tools/base/period.h"

/* One trace of a job, as its PROCESS record describes it. */
struct gt_member {
    struct gt_job *job;
    size_t index;
    const char *path;
    char *host, *program; /* `program` is the base name of the command's first word */
    /* "rank 3" or "python 4120", followed by " on node7" if the job has several hosts. */
    char *label;
    uint64_t pid;
    /* The pid, or a replacement if that is too large or another member has it; below 2^24. */
    uint64_t number;
    int64_t rank; /* -1 if none */
    uint64_t origin_ns, origin_unix_ns, clock;
    uint64_t alive_ns; /* when the process was last seen alive; 0 if unknown */
    uint64_t start_ns; /* the process's start, in nanoseconds since the job's start */
    /* These are 0 unless collectives lined up the job's clocks (tools/collectives/clocks.h). The
     * job's time gains `drift` on the member's, and equal `timeline`s were lined up together. */
    double drift;
    size_t timeline;
    uint64_t first_range_id;
    bool has_all_stacks;    /* it was recorded with --backtrace=all */
    bool has_python_stacks; /* set while the trace is read, at its first Python frame */

    /* Whether `gtrace save` wrote the trace, and what it says of that. An end of the period that is
     * open is 0. */
    bool is_part;
    struct gt_rec_part part;

    /* These tell runs and copies apart (runs.h). The ids are those of the file's header. */
    uint64_t run_id, trace_id, job_id;
    uint64_t name_number, command_hash;
    uint64_t bytes;       /* the size of the file, when unpacked */
    uint64_t end_unix_ns; /* `alive_ns` on the wall clock, or else when the file was last written */
};

struct gt_gpu {
    uint64_t number;
    char *name, *uuid;
};

/* How well collectives lined up a job's clocks. It is zeroed if they did not. */
struct gt_alignment {
    size_t clocks, sets; /* no collective joins one set to another */
    double spread_ns;    /* nine in ten of the collectives' ends agree this well */
    double transfer_ns;  /* of the collectives that were used */
};

struct gt_job {
    struct gt_member *members; /* sorted by rank, then by their order on the command line */
    size_t count;
    /* How many traces could not be read, and the path of the first. They are not members, so a
     * result from this job is incomplete. */
    size_t unreadable_count;
    const char *first_unreadable;
    /* Time 0 of the job: the earliest process's start, or 0 if none is known. */
    uint64_t origin_unix_ns;
    bool has_many_hosts;
    /* True if some processes are aligned only by the wall clock. */
    bool uses_wall_clock;
    struct gt_alignment alignment;
    struct gt_gpu *gpus; /* the GPUs of the members that have been read so far */
    size_t gpu_count, gpu_capacity;
    struct gt_names gpu_keys;
    struct gt_idmap gpu_numbers;
    uint64_t next_gpu_number;
    struct gt_idmap grown_communicators; /* private to grown.c */
};

/* Fills in what the start of the trace at `member->path` says. If that cannot be read, it fails and
 * leaves `program` NULL. */
bool gt_member_describe(struct gt_member *member, struct gt_error *error);
void gt_member_free(struct gt_member *member);

/* Opens a job of the traces at `paths`. Reads only the start of each trace, and keeps no file open.
 * A *.gtrace file or a directory that cannot be read is named on stderr and left out. Fails if that
 * leaves nothing, or if any other path is not a readable trace. `paths` must outlive the job, and
 * `*job` must not be moved. Call gt_job_free even after a failure. */
bool gt_job_open(struct gt_job *job, const struct gt_names *paths, struct gt_error *error);
void gt_job_free(struct gt_job *job);

/* Lets the GPUs be numbered anew, after traces were read out of order. */
void gt_job_forget_gpus(struct gt_job *job);

/* A part of gt_job_open: gives each member a new `label`. */
void gt_job_assign_labels(struct gt_job *job);

/* Converts a time in the member's trace to nanoseconds since the job's start. */
static inline uint64_t gt_member_time(const struct gt_member *member, uint64_t ns) {
    uint64_t own_ns = ns > member->origin_ns ? ns - member->origin_ns : 0;
    return member->start_ns + own_ns + (uint64_t)(int64_t)(member->drift * (double)own_ns);
}

/* Whether the job's timeline tells which of two members' events came first. */
static inline bool gt_members_share_time(const struct gt_member *a, const struct gt_member *b) {
    return a == b || (a->clock && a->clock == b->clock) ||
           (a->timeline && a->timeline == b->timeline);
}

/* Whether the trace is a saved part that was cut to a period. It then holds more than the period,
 * such as the calls that queued its first work, so it must be read through a filter. */
static inline bool gt_member_has_period(const struct gt_member *member) {
    return member->part.start_ns || member->part.end_ns;
}

/* Returns that period, in the time of the member's trace, or else all time. */
struct gt_period gt_member_period(const struct gt_member *member);

/* Returns the job's number for a member's device, and adds the GPU to the job if it is not there
 * yet. */
uint64_t gt_member_add_gpu(struct gt_member *member, const struct gt_rec_device *device);

#endif
