#include "tools/launcher/runlog.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/settings/settings.h"
#include "formats/trace/chunk.h"
#include "tools/base/text.h"

static const char *relative_path(const char *path, const char *directory) {
    size_t length = strlen(directory);
    if (strncmp(path, directory, length) != 0 || path[length] != '/') {
        return path;
    }
    const char *inside = path + length + strspn(path + length, "/");
    /* Keep the absolute path if the relative one starts with '-': a command would take that for an
     * option. */
    return *inside == '-' ? path : inside;
}

/* Parses one entry of the run log. An entry is a letter for its kind, the pid, a space, and the
 * text. */
static void add_entry(struct gt_runlog *log, const char *entry, pid_t child,
                      const char *directory) {
    char *text = NULL;
    long pid = strtol(entry + 1, &text, 10);
    if (*text++ != ' ') {
        return;
    }
    if (*entry == GT_RUN_TRACE) {
        const char *path = gt_names_add(&log->traces, relative_path(text, directory))->text;
        log->child_trace = pid == child ? path : log->child_trace;
    } else if (*entry == GT_RUN_NO_TRACE) {
        gt_names_add(&log->write_failures, text);
    } else if (*entry == GT_RUN_INIT_FAILED) {
        gt_names_add(&log->init_failures, text);
    } else if (*entry == GT_RUN_NO_WINDOW) {
        gt_names_add(&log->missed_windows, text);
    } else if (*entry == GT_RUN_UNMEASURED) {
        log->lacks_counters = true;
    }
}

void gt_runlog_read(struct gt_runlog *log, const char *path, pid_t child, const char *directory) {
    FILE *file = fopen(path, "re");
    if (!file) {
        gt_note("the run's list of traces, %s, is gone; traces may still have been written", path);
        return;
    }
    char *entry = NULL;
    size_t capacity = 0;
    for (ssize_t size; (size = getdelim(&entry, &capacity, '\0', file)) > 0;) {
        if (size > 1 && entry[size - 1] == '\0') {
            add_entry(log, entry, child, directory);
        }
    }
    free(entry);
    fclose(file);
}

void gt_runlog_store_signal(const struct gt_runlog *log, int signal_number) {
    if (!log->child_trace) {
        return;
    }
    int fd = open(log->child_trace, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        return;
    }
    struct gt_chunk_header header;
    bool failed = false;
    if (gt_chunk_header_read(fd, GT_STATUS_OFFSET, GT_TAG_STATUS, &header) &&
        header.status.ending == GT_ENDING_NONE) {
        header.status.ending = GT_ENDING_SIGNAL;
        header.status.code = (uint32_t)signal_number;
        gt_chunk_header_seal(&header, (uint32_t)(gt_chunk_bytes(&header) - sizeof header));
        failed = pwrite(fd, &header, sizeof header, GT_STATUS_OFFSET) != (ssize_t)sizeof header;
    }
    close(fd); /* Close before printing a note: if stderr was closed, `fd` may be descriptor 2. */
    if (failed) {
        gt_note("%s: cannot store the signal that ended the program", log->child_trace);
    }
}

void gt_runlog_free(struct gt_runlog *log) {
    gt_names_free(&log->traces);
    gt_names_free(&log->write_failures);
    gt_names_free(&log->init_failures);
    gt_names_free(&log->missed_windows);
    log->child_trace = NULL;
}
