#include "tools/model/job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/base/builder.h"
#include "tools/base/text.h"
#include "tools/model/times.h"
#include "tools/model/unpack.h"

enum {
    /* A member whose pid cannot be its `number` gets a spare number. Spare numbers start above any
     * pid that Linux assigns. All numbers must fit in the 24 bits that nsys has for a pid. */
    FIRST_SPARE_NUMBER = 5000000,
    NUMBER_LIMIT = 1 << 24,
};

static char *program_of(struct gt_text command) {
    char *word = gt_copy_text(command.data, command.size);
    const char *slash = strrchr(word, '/');
    const char *name = slash ? slash + 1 : *word ? word : "process";
    char *program = gt_copy_text(name, strlen(name));
    free(word);
    return program;
}

bool gt_member_describe(struct gt_member *member, struct gt_error *error) {
    char cause[512];
    struct stat file;
    struct gt_unpacked unpacked = {0};
    if (stat(member->path, &file) == 0) {
        member->end_unix_ns =
            (uint64_t)file.st_mtim.tv_sec * 1000000000 + (uint64_t)file.st_mtim.tv_nsec;
    }
    struct gt_reader *reader = gt_unpack_reader(member->path, &unpacked, cause, sizeof cause);
    if (!reader) {
        return gt_fail(error, GT_ERROR_FILE, "%s: %s", member->path, cause);
    }
    member->bytes = unpacked.bytes;
    member->run_id = unpacked.header.file.run;
    member->trace_id = unpacked.header.file.trace;
    member->job_id = unpacked.header.file.job;
    member->alive_ns = (uint64_t)gt_time_of(gt_reader_alive_ns(reader));
    const struct gt_record *record;
    while ((record = gt_reader_next(reader)) && record->type != GT_REC_PROCESS) {
        if (record->type == GT_REC_PART) {
            member->is_part = true;
            member->part = record->part;
        }
    }
    const struct gt_rec_process unknown = {.command = gt_text_of(NULL), .host = gt_text_of(NULL)};
    const struct gt_rec_process *process = record ? &record->process : &unknown;
    member->host = gt_copy_text(process->host.data, process->host.size);
    member->program = program_of(process->command);
    member->pid = process->pid;
    member->rank = (int64_t)(process->rank_plus_1 & INT64_MAX) - 1;
    member->origin_ns = process->origin_ns < GT_MAX_TIME_NS ? process->origin_ns : GT_MAX_TIME_NS;
    member->origin_unix_ns = process->origin_unix_ns & INT64_MAX;
    member->clock = process->clock;
    member->has_all_stacks = process->backtrace == GT_BACKTRACE_ALL;
    member->name_number = process->name_number;
    member->command_hash =
        gt_hash_bytes(GT_HASH_START, process->command.data, process->command.size);
    if (member->origin_unix_ns) {
        member->end_unix_ns =
            member->origin_unix_ns +
            (member->alive_ns > member->origin_ns ? member->alive_ns - member->origin_ns : 0);
    }
    gt_reader_close(reader);
    return true;
}

struct gt_period gt_member_period(const struct gt_member *member) {
    const struct gt_rec_part *part = &member->part;
    return (struct gt_period){part->start_ns ? gt_time_of(part->start_ns) : INT64_MIN,
                              part->end_ns ? gt_time_of(part->end_ns) : INT64_MAX};
}

void gt_member_free(struct gt_member *member) {
    free(member->host);
    free(member->program);
    free(member->label);
}

static int by_rank(const void *left, const void *right) {
    const struct gt_member *a = left;
    const struct gt_member *b = right;
    if (a->rank != b->rank) {
        /* The casts put members without a rank (-1) last. */
        return (uint64_t)a->rank < (uint64_t)b->rank ? -1 : 1;
    }
    return (a->index > b->index) - (a->index < b->index);
}

/* Sets each member's `start_ns`. Processes that share a monotonic clock form a group, and are
 * aligned exactly with the group's first process. The wall clock is used only to align the groups,
 * because it differs between hosts and may be set at any time. */
static void align_clocks(struct gt_job *job) {
    struct gt_idmap firsts = {0};
    const struct gt_member *end = job->members + job->count;
    for (struct gt_member *member = job->members; member < end; member++) {
        const struct gt_member *first = gt_idmap_get(&firsts, member->clock);
        if (member->clock && (!first || member->origin_ns < first->origin_ns)) {
            gt_put(&firsts, member->clock, member);
        }
    }
    size_t groups = 0;
    for (struct gt_member *member = job->members; member < end; member++) {
        const struct gt_member *first =
            member->clock ? gt_idmap_get(&firsts, member->clock) : member;
        member->start_ns = first->origin_unix_ns + (member->origin_ns - first->origin_ns);
        /* `start_ns` is 0 for a trace that was cut before its first data frame, since its start is
         * unknown. */
        groups += first == member && member->start_ns;
        if (member->start_ns && (!job->origin_unix_ns || member->start_ns < job->origin_unix_ns)) {
            job->origin_unix_ns = member->start_ns;
        }
    }
    for (struct gt_member *member = job->members; member < end; member++) {
        uint64_t start_ns = member->start_ns ? member->start_ns - job->origin_unix_ns : 0;
        member->start_ns = start_ns < GT_MAX_TIME_NS ? start_ns : GT_MAX_TIME_NS;
    }
    job->uses_wall_clock = groups > 1;
    gt_idmap_clear(&firsts, NULL);
}

/* Gives each member a unique number. That is its pid where possible, but pids can repeat across
 * hosts and containers. */
static void assign_numbers(struct gt_job *job) {
    struct gt_idmap taken = {0};
    uint64_t spare = FIRST_SPARE_NUMBER;
    for (size_t i = 0; i < job->count; i++) {
        struct gt_member *member = &job->members[i];
        member->number = member->pid;
        while (member->number >= NUMBER_LIMIT || gt_idmap_get(&taken, member->number)) {
            member->number = spare++;
        }
        gt_put(&taken, member->number, member);
    }
    gt_idmap_clear(&taken, NULL);
}

static bool shares_rank(const struct gt_member *member) {
    return (member->index > 0 && member[-1].rank == member->rank) ||
           (member->index + 1 < member->job->count && member[1].rank == member->rank);
}

static char *label_of(const struct gt_member *member, struct gt_names *labels) {
    struct gt_builder label = {0};
    if (member->rank < 0) {
        gt_builder_printf(&label, "%s %" PRIu64, member->program, member->pid);
    } else if (shares_rank(member)) {
        gt_builder_printf(&label, "rank %" PRId64 " (%s %" PRIu64 ")", member->rank,
                          member->program, member->pid);
    } else {
        gt_builder_printf(&label, "rank %" PRId64, member->rank);
    }
    if (member->job->has_many_hosts && *member->host) {
        gt_builder_printf(&label, " on %s", member->host);
    }
    size_t known = labels->count;
    if (gt_names_add(labels, gt_builder_text(&label))->index < known) {
        gt_builder_printf(&label, " in %s", member->path);
    }
    return gt_builder_take(&label);
}

void gt_job_assign_labels(struct gt_job *job) {
    struct gt_names labels = {0};
    const char *host = "";
    for (size_t i = 0; i < job->count; i++) {
        host = *host ? host : job->members[i].host;
        job->has_many_hosts |= *job->members[i].host && strcmp(job->members[i].host, host) != 0;
    }
    for (size_t i = 0; i < job->count; i++) {
        job->members[i].label = label_of(&job->members[i], &labels);
    }
    gt_names_free(&labels);
}

static bool add_members(struct gt_job *job, const struct gt_names *paths, struct gt_error *error) {
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i]->text;
        struct gt_member member = {.job = job, .index = i, .path = path, .first_range_id = 1};
        if (gt_member_describe(&member, error)) {
            job->members[job->count++] = member;
            continue;
        }
        bool is_last_hope = !job->count && i + 1 == paths->count;
        if (is_last_hope || (!gt_is_named_as_trace(path) && *basename(path))) {
            return false;
        }
        gt_note("%s", error->message);
        job->first_unreadable = job->unreadable_count++ ? job->first_unreadable : path;
    }
    return true;
}

bool gt_job_open(struct gt_job *job, const struct gt_names *paths, struct gt_error *error) {
    *job = (struct gt_job){.members = gt_alloc((paths->count + 1) * sizeof *job->members)};
    if (!add_members(job, paths, error)) {
        return false;
    }
    qsort(job->members, job->count, sizeof *job->members, by_rank);
    for (size_t i = 0; i < job->count; i++) {
        job->members[i].index = i;
    }
    align_clocks(job);
    assign_numbers(job);
    gt_job_assign_labels(job);
    return true;
}

void gt_job_forget_gpus(struct gt_job *job) {
    for (size_t i = 0; i < job->gpu_count; i++) {
        free(job->gpus[i].name);
        free(job->gpus[i].uuid);
    }
    gt_names_free(&job->gpu_keys);
    gt_idmap_clear(&job->gpu_numbers, NULL);
    job->gpu_count = job->next_gpu_number = 0;
}

void gt_job_free(struct gt_job *job) {
    for (size_t i = 0; i < job->count; i++) {
        gt_member_free(&job->members[i]);
    }
    free(job->members);
    gt_job_forget_gpus(job);
    free(job->gpus);
    gt_idmap_clear(&job->grown_communicators, free);
}

/* Returns the key that identifies a GPU across processes: its vendor and UUID. A GPU without a UUID
 * is identified by its host and bus id, or failing that its ordinal. AMD's GPUs always need the bus
 * id, because the partitions of one card can share a UUID. */
static const struct gt_name *key_of(const struct gt_member *member,
                                    const struct gt_rec_device *device, const char *uuid) {
    struct gt_builder key = {0};
    gt_builder_printf(&key, "%" PRIu64 " %s", device->vendor, uuid);
    if (!*uuid || device->vendor == GT_VENDOR_HIP) {
        gt_builder_printf(&key, " %.*s", (int)device->bus_id.size, device->bus_id.data);
    }
    if (!*uuid) {
        gt_builder_printf(&key, " %" PRIu64 " %s", device->bus_id.size ? 0 : device->ordinal,
                          member->host);
    }
    const struct gt_name *name = gt_names_add(&member->job->gpu_keys, gt_builder_text(&key));
    gt_builder_free(&key);
    return name;
}

uint64_t gt_member_add_gpu(struct gt_member *member, const struct gt_rec_device *device) {
    struct gt_job *job = member->job;
    char *uuid = gt_copy_text(device->uuid.data, device->uuid.size);
    /* AMD's runtime gives this to every GPU that has no unique id. */
    if (strcmp(uuid, "GPU-XX") == 0) {
        *uuid = '\0';
    }
    size_t index = key_of(member, device, uuid)->index;
    if (index < job->gpu_count) {
        free(uuid);
        return job->gpus[index].number;
    }
    uint64_t number = device->ordinal;
    while (number >= NUMBER_LIMIT || gt_idmap_get(&job->gpu_numbers, number)) {
        number = job->next_gpu_number++;
    }
    gt_put(&job->gpu_numbers, number, job);
    job->gpus = gt_reserve(job->gpus, &job->gpu_capacity, index + 1, sizeof *job->gpus);
    job->gpus[job->gpu_count++] =
        (struct gt_gpu){number, gt_copy_text(device->name.data, device->name.size), uuid};
    return number;
}
