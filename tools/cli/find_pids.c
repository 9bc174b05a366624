#include "tools/cli/find_pids.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/trace/chunk.h"
#include "tools/base/builder.h"

struct process {
    pid_t pid, parent;
};

struct processes {
    struct process *items;
    size_t count, capacity;
};

/* Why a process may show no trace. */
struct obstacles {
    bool hidden;  /* its open files may not be listed */
    bool deleted; /* its trace has no name any more */
};

struct proc_path {
    char text[64];
};

static struct proc_path proc_path(pid_t pid, const char *name) {
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%ld/%s", (long)pid, name);
    return path;
}

pid_t gt_parse_pid(const char *text) {
    long pid = text[strspn(text, "0123456789")] ? 0 : strtol(text, NULL, 10);
    return pid <= INT_MAX ? (pid_t)pid : 0;
}

/* Returns the number in the line of /proc/PID/status that begins with `field`, or 0. */
static pid_t status_field(pid_t pid, const char *field) {
    char line[256];
    long value = 0;
    FILE *file = fopen(proc_path(pid, "status").text, "re");
    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, field, strlen(field)) == 0) {
            value = strtol(line + strlen(field), NULL, 10);
            break;
        }
    }
    if (file) {
        fclose(file);
    }
    return (pid_t)value;
}

static void append(struct processes *list, struct process process) {
    list->items = gt_reserve(list->items, &list->capacity, list->count + 1, sizeof process);
    list->items[list->count++] = process;
}

static struct processes list_processes(void) {
    struct processes all = {0};
    DIR *directory = opendir("/proc");
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        pid_t pid = gt_parse_pid(entry->d_name);
        if (pid) {
            append(&all, (struct process){.pid = pid, .parent = status_field(pid, "PPid:")});
        }
    }
    if (directory) {
        closedir(directory);
    }
    return all;
}

/* Lists the process and its descendants, or nothing if it does not exist. A thread's id, which htop
 * shows as a pid, stands for its process. */
static struct processes list_family(pid_t pid) {
    struct processes family = {0};
    pid_t root = status_field(pid, "Tgid:");
    if (!root) {
        return family;
    }
    struct processes all = list_processes();
    append(&family, (struct process){.pid = root});
    for (size_t i = 0; i < family.count; i++) {
        for (size_t j = 0; j < all.count; j++) {
            if (all.items[j].parent == family.items[i].pid) {
                append(&family, all.items[j]);
                all.items[j].parent = 0; /* a pid that is reused during the listing makes no loop */
            }
        }
    }
    free(all.items);
    return family;
}

static bool is_file(const char *path, const struct stat *file) {
    struct stat found;
    return stat(path, &found) == 0 && found.st_dev == file->st_dev && found.st_ino == file->st_ino;
}

/* Returns whether the entry of /proc/PID/fd is a trace that the process has open for writing. The
 * link's own mode says how it was opened. A buffer file and a draft begin as a trace does. */
static bool is_open_trace(int directory, const char *entry, const char *target, struct stat *file) {
    struct stat link;
    struct gt_chunk_header header;
    const char *name = strrchr(target, '/');
    bool is_ours = name && (strncmp(name, "/.gtrace.", strlen("/.gtrace.")) == 0 ||
                            strncmp(name, "/gtrace-", strlen("/gtrace-")) == 0);
    if (!name || (is_ours && (strstr(name, ".buffers") || strstr(name, ".draft"))) ||
        fstatat(directory, entry, &link, AT_SYMLINK_NOFOLLOW) != 0 ||
        (link.st_mode & (S_IRUSR | S_IWUSR)) != (S_IRUSR | S_IWUSR) ||
        fstatat(directory, entry, file, 0) != 0 || !S_ISREG(file->st_mode)) {
        return false;
    }
    int fd = openat(directory, entry, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool is_trace = fd >= 0 && gt_chunk_header_read(fd, 0, GT_TAG_FILE, &header);
    if (fd >= 0) {
        close(fd);
    }
    return is_trace;
}

static void add_traces_of(struct gt_names *paths, pid_t pid, struct obstacles *obstacles) {
    DIR *directory = opendir(proc_path(pid, "fd").text);
    if (!directory) {
        obstacles->hidden |= errno == EACCES;
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory));) {
        char target[PATH_MAX];
        struct stat file;
        ssize_t length = readlinkat(dirfd(directory), entry->d_name, target, sizeof target - 1);
        obstacles->hidden |= length < 0 && errno == EACCES;
        target[length > 0 ? length : 0] = '\0';
        if (!is_open_trace(dirfd(directory), entry->d_name, target, &file)) {
            continue;
        }
        struct gt_builder inside = {0};
        gt_builder_printf(&inside, "%s%s", proc_path(pid, "root").text, target);
        if (is_file(target, &file)) {
            gt_names_add(paths, target);
        } else if (is_file(inside.data, &file)) {
            gt_names_add(paths, inside.data);
        } else {
            obstacles->deleted = true;
        }
        gt_builder_free(&inside);
    }
    closedir(directory);
}

static bool has_loaded_library(pid_t pid) {
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;
    FILE *file = fopen(proc_path(pid, "maps").text, "re");
    while (file && !found && getline(&line, &capacity, file) > 0) {
        found = strstr(line, "/libgtrace.so") != NULL;
    }
    if (file) {
        fclose(file);
    }
    free(line);
    return found;
}

bool gt_pid_is_traced(pid_t pid) {
    struct processes family = list_family(pid);
    bool traced = false;
    for (size_t i = 0; !traced && i < family.count; i++) {
        traced = has_loaded_library(family.items[i].pid);
    }
    free(family.items);
    return traced;
}

static const char *why_no_traces(pid_t pid, const struct obstacles *obstacles) {
    if (obstacles->deleted) {
        return "has a trace that was deleted";
    }
    if (gt_pid_is_traced(pid)) {
        return "is traced, but is writing no trace; one begins with the first GPU call";
    }
    if (obstacles->hidden) {
        return "does not let this user see its files; run gtrace as that process's user, or name "
               "its traces";
    }
    return "is not traced, and nor is any that it started; start the program with gtrace record, "
           "or with LD_PRELOAD=libgtrace.so";
}

bool gt_find_pid_traces(struct gt_names *paths, pid_t pid, struct gt_error *error) {
    struct processes family = list_family(pid);
    struct obstacles obstacles = {0};
    struct gt_names found = {0};
    for (size_t i = 0; i < family.count; i++) {
        add_traces_of(&found, family.items[i].pid, &obstacles);
    }
    for (size_t i = 0; i < found.count; i++) {
        gt_names_add(paths, found.items[i]->text);
    }
    bool ok = found.count > 0;
    if (!family.count) {
        gt_fail(error, GT_ERROR_FILE, "%ld: there is no such file, and no process has this pid",
                (long)pid);
    } else if (!ok) {
        gt_fail(error, GT_ERROR_FILE, "process %ld %s", (long)pid, why_no_traces(pid, &obstacles));
    }
    gt_names_free(&found);
    free(family.items);
    return ok;
}

void gt_find_running_traces(struct gt_names *paths) {
    struct processes all = list_processes();
    struct obstacles ignored = {0};
    for (size_t i = 0; i < all.count; i++) {
        add_traces_of(paths, all.items[i].pid, &ignored);
    }
    free(all.items);
}
