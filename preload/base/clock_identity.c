#include "preload/base/clock_identity.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "formats/trace/record.h"

/* Returns false with errno set. */
static bool read_line(const char *path, char *line, size_t capacity) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    ssize_t size = read(fd, line, capacity - 1);
    close(fd);
    errno = EIO;
    line[size > 0 ? size : 0] = '\0';
    line[strcspn(line, "\n")] = '\0';
    return *line;
}

/* A time namespace counts by its offset, since containers that have one each may share the clock.
 * A kernel without them has no such file, and the offset is nothing. */
uint64_t gt_clock_identity(void) {
    char boot[64];
    char offset[128];
    if (!read_line("/proc/sys/kernel/random/boot_id", boot, sizeof boot)) {
        return 0;
    }
    if (!read_line("/proc/self/timens_offsets", offset, sizeof offset)) {
        if (errno != ENOENT) {
            return 0;
        }
        snprintf(offset, sizeof offset, "monotonic 0 0");
    }
    uint64_t hash = gt_hash_bytes(GT_HASH_START, boot, strlen(boot));
    char *rest = offset;
    for (const char *word; (word = strsep(&rest, " "));) {
        hash = *word ? gt_hash_bytes(hash, word, strlen(word) + 1) : hash;
    }
    return hash ? hash : 1;
}
