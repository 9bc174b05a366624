#include "tools/live/monitor.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#include "formats/settings/file_names.h"
#include "formats/util/hash.h"
#include "tools/base/alloc.h"
#include "tools/base/monotonic.h"
#include "tools/live/follower.h"
#include "tools/model/unpack.h"

/* A file that is listed. */
struct file {
    uint64_t trace_id;
    struct timespec modified; /* when it was last looked at */
    bool is_listed;
    bool is_known; /* its trace is or was followed, perhaps in another copy */
};

struct gt_monitor {
    struct gt_monitor_options options;
    struct gt_job job; /* it has no members, and only numbers the GPUs */
    struct gt_walker walker;
    struct gt_follower **followers;
    size_t count, capacity;
    struct gt_idmap files; /* by device and inode */
    struct gt_error problem;
    uint64_t serial;
    bool has_looked;
};

struct gt_monitor *gt_monitor_new(const struct gt_monitor_options *options) {
    struct gt_monitor *monitor = gt_alloc(sizeof *monitor);
    struct rlimit files;
    monitor->options = *options;
    /* Each running process's trace stays open. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    return monitor;
}

static struct gt_live_process *process_of(struct gt_follower *follower) {
    return &follower->figures.shown;
}

static void forget(struct gt_monitor *monitor, struct gt_follower *follower) {
    char *path = (char *)follower->member.path;
    if (monitor->options.forget) {
        monitor->options.forget(monitor->options.user, process_of(follower));
    }
    gt_follower_free(follower);
    free(path);
}

void gt_monitor_free(struct gt_monitor *monitor) {
    for (size_t i = 0; i < monitor->count; i++) {
        forget(monitor, monitor->followers[i]);
    }
    free(monitor->followers);
    gt_idmap_clear(&monitor->files, free);
    gt_walker_free(&monitor->walker);
    gt_job_free(&monitor->job);
    free(monitor);
}

/* If the name has the number as a word of its own, removes its last instance, with what leads up to
 * it: the ".rank3" of "train.rank3". Returns the new length. */
static size_t remove_number(char *name, size_t length, uint64_t number) {
    static const char rank[] = "rank";
    for (size_t end = length, start; end; end = start - (start > 0)) {
        for (start = end; start && isdigit((unsigned char)name[start - 1]);) {
            start--;
        }
        if (start == end || strtoull(name + start, NULL, 10) != number) {
            continue;
        }
        start -= start && strchr("._-", name[start - 1]);
        if (start >= strlen(rank) &&
            !strncasecmp(name + start - strlen(rank), rank, strlen(rank))) {
            start -= strlen(rank);
            start -= start && strchr("._-", name[start - 1]);
        }
        end += !start && end < length && strchr("._-", name[end]);
        memmove(name + start, name + end, length - end + 1);
        return length - (end - start);
    }
    return length;
}

/* Returns the trace's name without what differs between the processes of a job, or else the
 * program's. The caller frees it. */
static char *job_name_of(const struct gt_member *member) {
    const char *base = strcmp(member->path, GT_STDIN_PATH) == 0 ? "" : basename(member->path);
    size_t length = gt_stem_length(base);
    size_t unnumbered = length;
    if (member->name_number > 1 && gt_take_name_number(base, &unnumbered) == member->name_number) {
        length = unnumbered;
    }
    char *name = gt_copy_text(base, length);
    size_t without_pid = remove_number(name, length, member->pid);
    if (member->rank >= 0 && without_pid == length && member->name_number <= 1) {
        remove_number(name, length, (uint64_t)member->rank);
    } else if (member->rank >= 0 && strcasestr(name, "rank")) {
        remove_number(name, without_pid, (uint64_t)member->rank);
    }
    if (!*name) {
        free(name);
        name = gt_copy_text(member->program, strlen(member->program));
    }
    return name;
}

static bool is_following(const struct gt_monitor *monitor, const struct gt_member *member) {
    for (size_t i = 0; member->trace_id && i < monitor->count; i++) {
        if (monitor->followers[i]->member.trace_id == member->trace_id) {
            return true;
        }
    }
    return false;
}

/* Returns whether the file has been dealt with, or should be tried again. */
static bool follow(struct gt_monitor *monitor, const char *path) {
    struct gt_member member = {.job = &monitor->job, .path = path, .first_range_id = 1};
    struct gt_error error;
    if (!gt_member_describe(&member, &error)) {
        monitor->problem = error;
        return false;
    }
    /* A process describes itself just after it has made its trace. */
    bool is_early = !member.pid && gt_is_being_written(path);
    struct gt_follower *follower = NULL;
    /* A part that is saved beside a running job is no new process. */
    if (!is_early && !is_following(monitor, &member) && !(member.is_part && monitor->has_looked)) {
        member.path = gt_copy_text(path, strlen(path));
        member.number = member.pid;
        follower = gt_follower_new(&member, &monitor->options, &monitor->problem);
        is_early = !follower;
        free(follower ? NULL : (char *)member.path);
    }
    if (!follower) {
        gt_member_free(&member);
        return !is_early;
    }
    char *job = job_name_of(&member);
    process_of(follower)->job = gt_figures_keep(&follower->figures, job);
    process_of(follower)->serial = ++monitor->serial;
    free(job);
    monitor->followers = gt_reserve(monitor->followers, &monitor->capacity, monitor->count + 1,
                                    sizeof(struct gt_follower *));
    monitor->followers[monitor->count++] = follower;
    return true;
}

/* A new trace may get the inode of one that was deleted, so a file that has changed is known by the
 * id in its header. */
static void look_at(struct gt_monitor *monitor, const char *path) {
    struct stat status = {0};
    struct gt_chunk_header header = {0};
    uint64_t key = stat(path, &status) ? gt_hash_bytes(GT_HASH_START, path, strlen(path))
                                       : gt_hash_mix(gt_hash_mix(0, status.st_dev), status.st_ino);
    struct file *file = gt_item_for(&monitor->files, key, sizeof *file);
    file->is_listed = true;
    if (file->is_known && (!S_ISREG(status.st_mode) ||
                           !memcmp(&file->modified, &status.st_mtim, sizeof status.st_mtim))) {
        return;
    }
    file->modified = status.st_mtim;
    bool has_header = gt_unpack_header(path, &header);
    if (!file->is_known || (has_header && header.file.trace != file->trace_id)) {
        file->trace_id = has_header ? header.file.trace : 0;
        file->is_known = follow(monitor, path);
    }
}

static bool free_if_unlisted(void *value, void *unused) {
    bool is_unlisted = !((struct file *)value)->is_listed;
    (void)unused;
    if (is_unlisted) {
        free(value);
    }
    return is_unlisted;
}

static void find_new_traces(struct gt_monitor *monitor) {
    struct gt_names paths = {0};
    size_t position = 0;
    for (struct file *file; (file = gt_next_item(&monitor->files, &position));) {
        file->is_listed = false;
    }
    monitor->options.list(monitor->options.list_user, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        look_at(monitor, paths.items[i]->text);
    }
    gt_idmap_remove_if(&monitor->files, free_if_unlisted, NULL);
    gt_names_free(&paths);
    monitor->has_looked = true;
}

static int by_job_and_rank(const void *left, const void *right) {
    const struct gt_live_process *a = process_of(*(struct gt_follower *const *)left);
    const struct gt_live_process *b = process_of(*(struct gt_follower *const *)right);
    int order = strverscmp(a->job, b->job);
    order = order ? order : gt_compare((uint64_t)a->member->rank, (uint64_t)b->member->rank);
    order = order ? order : gt_compare(a->member->origin_unix_ns, b->member->origin_unix_ns);
    return order ? order : gt_compare(a->serial, b->serial);
}

/* Sorts and labels the processes, after some have come or gone. */
static void arrange(struct gt_monitor *monitor) {
    struct gt_job job = {.members = gt_alloc((monitor->count + 1) * sizeof *job.members),
                         .count = monitor->count};
    if (monitor->count) {
        qsort(monitor->followers, monitor->count, sizeof(struct gt_follower *), by_job_and_rank);
    }
    for (size_t i = 0; i < job.count; i++) {
        job.members[i] = monitor->followers[i]->member;
        job.members[i].job = &job;
        job.members[i].index = i;
    }
    gt_job_assign_labels(&job);
    for (size_t i = 0; i < job.count; i++) {
        free(monitor->followers[i]->member.label);
        monitor->followers[i]->member.label = job.members[i].label;
    }
    monitor->job.has_many_hosts = job.has_many_hosts;
    free(job.members);
}

/* Forgets the processes whose ends were seen long enough ago. While none is running, the time
 * stands at the last end. An end is shown for one refresh at least. */
static void forget_ended(struct gt_monitor *monitor) {
    uint64_t latest_ns = 0;
    for (size_t i = 0; i < monitor->count; i++) {
        uint64_t ended_ns = monitor->followers[i]->ended_ns;
        latest_ns = gt_max(latest_ns, ended_ns ? ended_ns : gt_monotonic_ns());
    }
    size_t kept = 0;
    for (size_t i = 0; i < monitor->count; i++) {
        struct gt_follower *follower = monitor->followers[i];
        if (follower->ended_ns &&
            follower->ended_ns + monitor->options.linger_s * GT_SECOND_NS < latest_ns) {
            forget(monitor, follower);
        } else {
            monitor->followers[kept++] = follower;
        }
    }
    if (kept < monitor->count) {
        monitor->count = kept;
        arrange(monitor);
        /* The binaries are only a cache, and the next run may have new builds. */
        gt_walker_free(&monitor->walker);
        monitor->walker = (struct gt_walker){0};
    }
}

static void refresh(struct gt_monitor *monitor, bool is_last) {
    const struct gt_monitor_options *options = &monitor->options;
    uint64_t known = monitor->serial;
    *monitor->problem.message = '\0';
    find_new_traces(monitor);
    if (monitor->serial > known) {
        arrange(monitor);
    }
    forget_ended(monitor);
    uint64_t began_ns = gt_monotonic_ns();
    for (size_t i = 0; i < monitor->count; i++) {
        struct gt_follower *follower = monitor->followers[i];
        if (process_of(follower)->serial > known && options->resume) {
            follower->figures.sums_at_ends = true;
            follower->figures.calendar.counted_from_ns =
                options->resume(options->user, process_of(follower));
        }
        gt_follower_refresh(follower, &monitor->walker, is_last);
        if (!follower->ended_ns && gt_live_has_ended(process_of(follower))) {
            follower->ended_ns = began_ns;
        }
    }
}

void gt_monitor_refresh(struct gt_monitor *monitor) {
    refresh(monitor, false);
}

void gt_monitor_finish(struct gt_monitor *monitor) {
    refresh(monitor, true);
}

size_t gt_monitor_count(const struct gt_monitor *monitor) {
    return monitor->count;
}

struct gt_live_process *gt_monitor_process(const struct gt_monitor *monitor, size_t index) {
    return process_of(monitor->followers[index]);
}

const char *gt_monitor_problem(const struct gt_monitor *monitor) {
    return *monitor->problem.message ? monitor->problem.message : NULL;
}
