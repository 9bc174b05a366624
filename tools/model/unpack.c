#include "tools/model/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "formats/settings/file_names.h"
#include "tools/base/alloc.h"
#include "tools/base/bytes.h"
#include "tools/base/tempfile.h"

enum {
    BLOCK_BYTES = 128 << 10
};

/* The bytes of a file or pipe, decompressed. zlib passes on what is not in its format. A trace is
 * itself a zstd stream, but one that begins with a chunk header rather than with ZSTD_MAGICNUMBER.
 */
struct source {
    gzFile file;
    ZSTD_DCtx *zstd; /* NULL unless the input is compressed with zstd */
    ZSTD_inBuffer input;
    int failure; /* the errno of a failed read */
    char block[BLOCK_BYTES];
};

/* The descriptors of the temporary files that hold what pipes gave, by the hash of the pipe's path.
 * They stay open until the tool ends. */
static struct gt_idmap kept_pipes;

static bool refill(struct source *source) {
    int got = gzread(source->file, source->block, sizeof source->block);
    int status = Z_OK;
    if (got < 0 && gzerror(source->file, &status) && status == Z_ERRNO) {
        source->failure = errno;
    }
    source->input = (ZSTD_inBuffer){source->block, got > 0 ? (size_t)got : 0, 0};
    return got > 0;
}

static bool is_zstd(const void *start, size_t size) {
    uint32_t magic = 0;
    memcpy(&magic, start, size < sizeof magic ? size : sizeof magic);
    return magic == ZSTD_MAGICNUMBER || magic == ZSTD_MAGIC_SKIPPABLE_START; /* pzstd's */
}

/* Takes over `fd`. */
static struct source *open_source(int fd) {
    struct source *source = gt_alloc(sizeof *source);
    source->file = gt_allocated(gzdopen(fd, "rb"));
    if (refill(source) && is_zstd(source->block, source->input.size)) {
        source->zstd = gt_allocated(ZSTD_createDCtx());
    }
    return source;
}

/* Returns how many bytes it read, which is less than `size` only at the end. Compressed data that
 * is cut or damaged ends there, and the reader then finds the trace cut short. */
static size_t read_source(struct source *source, void *bytes, size_t size) {
    ZSTD_outBuffer output = {bytes, size, 0};
    ZSTD_inBuffer *input = &source->input;
    do {
        if (!source->zstd) {
            size_t left = input->size - input->pos;
            size_t part = left < size - output.pos ? left : size - output.pos;
            memcpy((char *)bytes + output.pos, source->block + input->pos, part);
            input->pos += part;
            output.pos += part;
        } else if (ZSTD_isError(ZSTD_decompressStream(source->zstd, &output, input))) {
            break;
        }
    } while (output.pos < size && (input->pos < input->size || refill(source)));
    return output.pos;
}

static void close_source(struct source *source) {
    ZSTD_freeDCtx(source->zstd);
    gzclose(source->file);
    free(source);
}

/* Takes over `fd`. Of input that is no trace, only enough is copied for the reader to name it. */
static int copy_to_temporary_file(int fd, char *error, size_t error_size) {
    static const uint32_t magic = GT_CHUNK_MAGIC;
    struct source *source = open_source(fd);
    char *block = gt_alloc(BLOCK_BYTES);
    int copy = gt_tempfile_create(gt_tempfile_directory());
    int failure = copy < 0 ? errno : 0;
    size_t size = read_source(source, block, BLOCK_BYTES);
    bool is_trace = memcmp(block, &magic, sizeof magic) == 0 ||
                    memcmp(block + GT_STATUS_OFFSET, &magic, sizeof magic) == 0;
    while (!failure && size) {
        failure = gt_write_all(copy, block, size) ? 0 : errno;
        size = is_trace && size == BLOCK_BYTES ? read_source(source, block, BLOCK_BYTES) : 0;
    }
    if (source->failure) {
        snprintf(error, error_size, "%s", strerror(source->failure));
    } else if (failure) {
        snprintf(error, error_size,
                 "cannot unpack it in %s: %s; set TMPDIR to a writable directory with room",
                 gt_tempfile_directory(), strerror(failure));
    }
    if ((failure || source->failure) && copy >= 0) {
        close(copy);
        copy = -1;
    }
    free(block);
    close_source(source);
    return copy;
}

static bool is_compressed(int fd) {
    char start[sizeof(uint32_t)] = "";
    return pread(fd, start, sizeof start, 0) > 0 &&
           (memcmp(start, "\x1f\x8b", 2) == 0 || is_zstd(start, sizeof start));
}

static int checked(int fd, char *error, size_t error_size) {
    if (fd < 0) {
        snprintf(error, error_size, "%s", strerror(errno));
    }
    return fd;
}

/* Returns a descriptor of the plain trace, or -1 with the cause in `error`. Sets `*in_place` if
 * that is the file at `path`. */
static int unpack(const char *path, bool *in_place, char *error, size_t error_size) {
    uint64_t key = gt_hash_bytes(GT_HASH_START, path, strlen(path));
    const int *kept = gt_idmap_get(&kept_pipes, key);
    if (kept) {
        return checked(fcntl(*kept, F_DUPFD_CLOEXEC, 0), error, error_size);
    }
    /* With O_NONBLOCK, a named pipe that nothing writes to is empty rather than waited for. */
    bool is_stdin = strcmp(path, GT_STDIN_PATH) == 0;
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat file = {0};
    if (checked(fd, error, error_size) < 0) {
        return -1;
    }
    fstat(fd, &file);
    if (S_ISDIR(file.st_mode) || (S_ISREG(file.st_mode) && !is_compressed(fd))) {
        *in_place = !is_stdin;
        return fd;
    }
    if (isatty(fd)) {
        snprintf(error, error_size, "it is a terminal; pipe a trace in, or name its file");
        close(fd);
        return -1;
    }
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK);
    int copy = copy_to_temporary_file(fd, error, error_size);
    if (copy < 0 || (S_ISREG(file.st_mode) && !is_stdin)) {
        return copy;
    }
    *(int *)gt_item_for(&kept_pipes, key, sizeof copy) = copy;
    return checked(fcntl(copy, F_DUPFD_CLOEXEC, 0), error, error_size);
}

struct gt_reader *gt_unpack_reader(const char *path, struct gt_unpacked *unpacked, char *error,
                                   size_t error_size) {
    bool in_place = false;
    int fd = unpack(path, &in_place, error, error_size);
    if (fd < 0) {
        return NULL;
    }
    struct stat file;
    if (unpacked && fstat(fd, &file) == 0) {
        unpacked->bytes = (uint64_t)file.st_size;
        if (!gt_chunk_header_read(fd, 0, GT_TAG_FILE, &unpacked->header)) {
            memset(&unpacked->header, 0, sizeof unpacked->header);
        }
    }
    if (!in_place) {
        return gt_reader_adopt(fd, path, error, error_size);
    }
    close(fd);
    return gt_reader_open(path, error, error_size);
}

bool gt_unpack_header(const char *path, struct gt_chunk_header *header) {
    struct stat file;
    int fd =
        stat(path, &file) == 0 && S_ISREG(file.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0) {
        return false;
    }
    if (!is_compressed(fd)) {
        bool found = gt_chunk_header_read(fd, 0, GT_TAG_FILE, header);
        close(fd);
        return found;
    }
    struct source *source = open_source(fd);
    bool found = read_source(source, header, sizeof *header) == sizeof *header &&
                 gt_chunk_header_valid(header) && header->tag == GT_TAG_FILE;
    close_source(source);
    return found;
}

bool gt_is_being_written(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_locked = fd >= 0 && gt_chunk_file_is_being_written(fd);
    if (fd >= 0) {
        close(fd);
    }
    return is_locked;
}

size_t gt_unpacked_length(const char *path) {
    /* gtrace cannot unpack the last four, but must find such a trace to say so. */
    static const char *const extensions[] = {".gz", ".gzip", ".zst", ".zstd",
                                             ".xz", ".bz2",  ".lz4", ".zip"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < sizeof extensions / sizeof *extensions; i++) {
        if (strcasecmp(dot, extensions[i]) == 0) {
            return (size_t)(dot - path);
        }
    }
    return strlen(path);
}

size_t gt_stem_length(const char *path) {
    size_t length = gt_unpacked_length(path);
    return length - strlen(gt_trace_extension(path, length));
}

bool gt_is_named_as_trace(const char *path) {
    return strcmp(gt_trace_extension(path, gt_unpacked_length(path)), GT_TRACE_SUFFIX) == 0;
}
