#include "tools/base/spill.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "formats/util/read_at.h"
#include "tools/base/alloc.h"
#include "tools/base/tempfile.h"

/* Creates the spill's temporary file. Returns 0, or the errno of the failure. */
static int make_file(struct gt_spill *spill) {
    spill->fd = gt_tempfile_create(gt_tempfile_directory());
    spill->has_file = spill->fd >= 0;
    return spill->has_file ? 0 : errno;
}

/* Writes all the bytes at `offset`. Returns 0, or the errno of the failure. */
static int write_file(int fd, uint64_t offset, const char *bytes, size_t size) {
    struct rlimit limit;
    /* A write past the file-size limit would raise SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur) {
        return EFBIG;
    }
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(fd, bytes + done, size - done, (off_t)(offset + done));
        if (put > 0) {
            done += (size_t)put;
        } else if (put == 0 || errno != EINTR) {
            return put ? errno : ENOSPC;
        }
    }
    return 0;
}

static size_t part_in_memory(const struct gt_spill *spill, uint64_t offset, size_t size) {
    size_t room = offset < spill->memory_bytes ? spill->memory_bytes - offset : 0;
    return size < room ? size : room;
}

void gt_spill_rewrite(struct gt_spill *spill, uint64_t offset, const void *bytes, size_t size) {
    size_t first = part_in_memory(spill, offset, size);
    if (first) {
        /* The whole buffer is allocated at once; its pages use no memory until they are written. */
        /* Zeroing it would cost a small trace more than reading it does. */
        spill->memory = spill->memory ? spill->memory : gt_allocated(malloc(spill->memory_bytes));
        memcpy(spill->memory + offset, bytes, first);
    }
    if (first < size && !spill->failure && !spill->has_file) {
        spill->failure = make_file(spill);
    }
    if (first < size && !spill->failure) {
        spill->failure = write_file(spill->fd, offset + first - spill->memory_bytes,
                                    (const char *)bytes + first, size - first);
    }
}

uint64_t gt_spill_append(struct gt_spill *spill, const void *bytes, size_t size) {
    uint64_t offset = spill->size;
    spill->size += size;
    gt_spill_rewrite(spill, offset, bytes, size);
    return offset;
}

bool gt_spill_read(struct gt_spill *spill, uint64_t offset, void *bytes, size_t size) {
    size_t first = part_in_memory(spill, offset, size);
    if (first) {
        memcpy(bytes, spill->memory + offset, first);
    }
    if (first < size && !spill->failure) {
        errno = 0;
        if (!gt_read_at(spill->fd, (char *)bytes + first, size - first,
                        offset + first - spill->memory_bytes)) {
            spill->failure = errno ? errno : EIO;
        }
    }
    return !spill->failure;
}

bool gt_spill_check(const struct gt_spill *spill, struct gt_error *error) {
    return !spill->failure ||
           gt_fail(error, GT_ERROR_FILE,
                   "a report this large needs a temporary file, and one in %s failed: %s; %s",
                   gt_tempfile_directory(), strerror(spill->failure),
                   spill->failure == EFBIG ? "raise the limit on file size (ulimit -f)"
                                           : "set TMPDIR to a writable directory with room");
}

void gt_spill_free(struct gt_spill *spill) {
    if (spill->has_file) {
        close(spill->fd);
    }
    free(spill->memory);
    *spill = (struct gt_spill){.memory_bytes = spill->memory_bytes};
}
