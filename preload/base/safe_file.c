#include "preload/base/safe_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/util/fd_path.h"

enum {
    HIGH_DESCRIPTOR = 1000,
    DESCRIPTORS_BELOW_LIMIT = 8,
};

/* Moves `fd` to a high number if possible, and returns the descriptor to use. The program then gets
 * the same descriptor numbers as it would untraced. It is also unlikely to close and reuse so high
 * a number between gtrace's check of the descriptor and the write. */
static int move_out_of_the_way(int fd) {
    struct rlimit limit;
    int lowest = HIGH_DESCRIPTOR;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
        limit.rlim_cur < HIGH_DESCRIPTOR + DESCRIPTORS_BELOW_LIMIT) {
        lowest = (int)limit.rlim_cur - DESCRIPTORS_BELOW_LIMIT;
    }
    int moved = lowest > fd ? fcntl(fd, F_DUPFD_CLOEXEC, lowest) : -1;
    if (moved < 0) {
        return fd;
    }
    close(fd);
    return moved;
}

static bool is_ours(const struct gt_safe_file *file, const struct stat *found) {
    return found->st_dev == file->device && found->st_ino == file->inode;
}

static bool descriptor_is_ours(const struct gt_safe_file *file, int fd) {
    struct stat found;
    return fstat(fd, &found) == 0 && is_ours(file, &found);
}

int gt_safe_file_adopt(struct gt_safe_file *file, int fd) {
    struct stat found;
    if (fstat(fd, &found)) {
        int error = errno;
        close(fd);
        return error;
    }
    file->fd = move_out_of_the_way(fd);
    file->device = found.st_dev;
    file->inode = found.st_ino;
    file->end = 0;
    file->open = true;
    return 0;
}

void gt_safe_file_keep_lock(struct gt_safe_file *file) {
    void *mapping = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, file->fd, 0);
    file->lock_holder = mapping == MAP_FAILED ? NULL : mapping;
}

bool gt_safe_file_is_open(const struct gt_safe_file *file) {
    return file->open && descriptor_is_ours(file, file->fd);
}

bool gt_safe_file_is_in_place(const struct gt_safe_file *file) {
    struct stat found;
    return lstat(file->path, &found) == 0 && is_ours(file, &found);
}

bool gt_safe_file_follow_rename(struct gt_safe_file *file) {
    char path[PATH_MAX];
    bool moved =
        !gt_safe_file_is_in_place(file) && gt_safe_file_is_open(file) && gt_fd_path(file->fd, path);
    if (moved) {
        memcpy(file->path, path, strlen(path) + 1);
    }
    return moved;
}

int gt_safe_file_verify(struct gt_safe_file *file) {
    if (!file->open) {
        return EBADF;
    }
    if (descriptor_is_ours(file, file->fd)) {
        return 0;
    }
    int fd = open(file->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0) {
        return errno;
    }
    fd = move_out_of_the_way(fd);
    if (!descriptor_is_ours(file, fd)) {
        close(fd);
        return ESTALE;
    }
    /* An flock on the file tells readers that the trace is still being written. Unless a mapping
     * kept that lock, it went with the old descriptor, so take it again. */
    flock(fd, LOCK_EX | LOCK_NB);
    file->fd = fd;
    return 0;
}

/* Checks the descriptor, and that the file may grow to `end`. Writing past RLIMIT_FSIZE would raise
 * SIGXFSZ. */
static int check_before_write(struct gt_safe_file *file, uint64_t end) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur) {
        return EFBIG;
    }
    return gt_safe_file_verify(file);
}

/* EBADF is retried a few times, because it means that the program closed the descriptor just after
 * the check. The next check reopens the file. */
int gt_safe_file_write(struct gt_safe_file *file, const void *data, uint64_t bytes,
                       uint64_t offset) {
    for (uint64_t done = 0, retries = 0; done < bytes;) {
        int error = check_before_write(file, offset + bytes);
        if (error) {
            return error;
        }
        ssize_t written =
            pwrite(file->fd, (const char *)data + done, bytes - done, (off_t)(offset + done));
        if (written > 0) {
            done += (uint64_t)written;
        } else if (written == 0 || (errno != EINTR && (errno != EBADF || retries++ > 2))) {
            return written ? errno : EIO;
        }
    }
    return 0;
}

int gt_safe_file_write_header(struct gt_safe_file *file, struct gt_chunk_header header,
                              uint32_t held_bytes, uint64_t offset) {
    gt_chunk_header_seal(&header, held_bytes);
    return gt_safe_file_write(file, &header, sizeof header, offset);
}

void gt_safe_file_trim(struct gt_safe_file *file) {
    /* A failure is harmless: readers skip the leftover bytes, and the next chunk overwrites
     * them. */
    while (check_before_write(file, file->end) == 0 && ftruncate(file->fd, (off_t)file->end) &&
           errno == EINTR) {
    }
}

int gt_safe_file_append(struct gt_safe_file *file, const void *data, uint64_t bytes) {
    int error = gt_safe_file_write(file, data, bytes, file->end);
    if (error) {
        gt_safe_file_trim(file);
    } else {
        file->end += bytes;
    }
    return error;
}

int gt_safe_file_allocate(struct gt_safe_file *file, uint64_t end) {
    int error;
    do {
        error = check_before_write(file, end);
        if (!error) {
            error = posix_fallocate(file->fd, (off_t)file->end, (off_t)(end - file->end));
        }
    } while (error == EINTR);
    return error;
}

int gt_safe_file_deallocate(struct gt_safe_file *file, uint64_t offset, uint64_t bytes) {
    int error = gt_safe_file_verify(file);
    if (!error && fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                            (off_t)bytes)) {
        error = errno;
    }
    return error;
}

void gt_safe_file_close(struct gt_safe_file *file) {
    if (gt_safe_file_is_open(file)) {
        close(file->fd);
    }
    if (file->lock_holder) {
        munmap(file->lock_holder, 1);
        file->lock_holder = NULL;
    }
    file->open = false;
}
