#include "preload/base/clock_identity.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "formats/trace/record.h"

/* Reads the file's first line. Returns false, with errno set, if that fails or the line is
 * empty. */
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

/* Hashes the boot id and the clock offset of the process's time namespace. The offset is used
 * rather than the namespace's identity, because containers in different namespaces may still share
 * the clock. A kernel without time namespaces has no timens_offsets file, and the offset is then
 * 0. */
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
    /* The kernel pads the columns with spaces, so only the words are hashed. */
    char *rest = offset;
    for (const char *word; (word = strsep(&rest, " "));) {
        hash = *word ? gt_hash_bytes(hash, word, strlen(word) + 1) : hash;
    }
    return hash ? hash : 1;
}
