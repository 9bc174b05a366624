#include "tools/base/bytes.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

struct gt_extent gt_extent_part(struct gt_extent extent, uint64_t offset, uint64_t size) {
    offset = offset < extent.size ? offset : extent.size;
    size = size < extent.size - offset ? size : extent.size - offset;
    return (struct gt_extent){extent.fd, extent.offset + offset, size};
}

size_t gt_extent_read(struct gt_extent extent, uint64_t offset, void *bytes, size_t size) {
    struct gt_extent part = gt_extent_part(extent, offset, size);
    size_t done = 0;
    while (done < part.size) {
        ssize_t got =
            pread(part.fd, (char *)bytes + done, part.size - done, (off_t)(part.offset + done));
        if (got > 0) {
            done += (size_t)got;
        } else if (got == 0 || errno != EINTR) {
            break;
        }
    }
    return done;
}

bool gt_write_all(int fd, const void *bytes, size_t size) {
    signal(SIGXFSZ, SIG_IGN); /* so that a write past the file-size limit fails instead */
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (!written || (written < 0 && errno != EINTR)) {
            errno = written ? errno : ENOSPC;
            return false;
        }
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}
