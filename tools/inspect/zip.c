/* A zip file ends with a record that locates its directory, which has an entry for each member. In
 * zip64, a size or offset with all bits set stands for a wider one that is stored elsewhere. */
#include "tools/inspect/zip.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <zlib.h>

#include "tools/base/builder.h"
#include "tools/base/error.h"
#include "tools/base/tempfile.h"
#include "tools/inspect/expander.h"

enum {
    END_BYTES = 22,
    LOCATOR_BYTES = 20,
    END64_BYTES = 56,
    ENTRY_BYTES = 46,
    LOCAL_HEADER_BYTES = 30,
    EXTRA_ZIP64 = 1,
    FLAG_ENCRYPTED = 1,
    METHOD_STORED = 0,
    METHOD_DEFLATE = 8,
    PIECE_BYTES = 256 << 10,
};

struct member {
    char name[UINT16_MAX + 1];
    uint64_t flags, method, checksum, size, packed_size, offset;
};

struct zip {
    struct gt_search *search;
    const struct gt_zip_visitor *visitor;
    struct gt_extent file;
    uint64_t unclaimed; /* the bytes of the file that no member has taken up yet */
    struct member member;
    struct gt_error error;
    uint8_t piece[PIECE_BYTES];
};

bool gt_is_zip(struct gt_bytes head) {
    return gt_bytes_begin_with(head, "PK\3\4") || gt_bytes_begin_with(head, "PK\5\6");
}

static bool read_record(struct gt_extent extent, uint64_t at, const char *magic, uint8_t *record,
                        size_t size) {
    return gt_extent_read(extent, at, record, size) == size && memcmp(record, magic, 4) == 0;
}

static bool read_end(struct gt_extent file, uint64_t at, const uint8_t *end,
                     struct gt_extent *directory) {
    uint8_t locator[LOCATOR_BYTES], wide[END64_BYTES];
    uint64_t size = gt_number_at(end + 12, 4), offset = gt_number_at(end + 16, 4);
    if (at >= sizeof locator &&
        read_record(file, at - sizeof locator, "PK\6\7", locator, sizeof locator) &&
        read_record(file, gt_number_at(locator + 8, 8), "PK\6\6", wide, sizeof wide)) {
        at = gt_number_at(locator + 8, 8);
        size = gt_number_at(wide + 40, 8);
        offset = gt_number_at(wide + 48, 8);
    }
    *directory = gt_extent_part(file, offset, size);
    return offset <= at && size == at - offset;
}

/* The last record is searched for, because a comment may follow it. */
static bool find_directory(struct zip *zip, struct gt_extent *directory) {
    uint64_t most = END_BYTES + UINT16_MAX;
    uint64_t start = zip->file.size > most ? zip->file.size - most : 0;
    for (size_t end = gt_extent_read(zip->file, start, zip->piece, most); end >= END_BYTES; end--) {
        const uint8_t *record = zip->piece + end - END_BYTES;
        if (memcmp(record, "PK\5\6", 4) == 0 &&
            read_end(zip->file, start + end - END_BYTES, record, directory)) {
            return true;
        }
    }
    return false;
}

static void widen(struct member *member, struct gt_bytes extras) {
    uint64_t *fields[] = {&member->size, &member->packed_size, &member->offset};
    for (size_t at = 0; gt_lies_within(at, 4, extras.size);) {
        bool is_zip64 = gt_number_at(extras.data + at, 2) == EXTRA_ZIP64;
        size_t end = at + 4 + gt_number_at(extras.data + at + 2, 2);
        at += 4;
        for (size_t i = 0; is_zip64 && end <= extras.size && i < 3; i++) {
            if (*fields[i] == UINT32_MAX && at + 8 <= end) {
                *fields[i] = gt_number_at(extras.data + at, 8);
                at += 8;
            }
        }
        at = end;
    }
}

/* Reads the directory's entry at `*at` into zip->member, and moves `*at` to the next. */
static bool read_entry(struct zip *zip, struct gt_extent directory, uint64_t *at) {
    struct member *member = &zip->member;
    uint8_t entry[ENTRY_BYTES];
    if (!read_record(directory, *at, "PK\1\2", entry, sizeof entry)) {
        return false;
    }
    size_t name_size = gt_number_at(entry + 28, 2);
    struct gt_bytes extras = {zip->piece, gt_number_at(entry + 30, 2)};
    uint64_t name_at = *at + sizeof entry;
    if (gt_extent_read(directory, name_at, member->name, name_size) < name_size ||
        gt_extent_read(directory, name_at + name_size, extras.data, extras.size) < extras.size) {
        return false;
    }
    member->name[name_size] = '\0';
    member->flags = gt_number_at(entry + 8, 2);
    member->method = gt_number_at(entry + 10, 2);
    member->checksum = gt_number_at(entry + 16, 4);
    member->packed_size = gt_number_at(entry + 20, 4);
    member->size = gt_number_at(entry + 24, 4);
    member->offset = gt_number_at(entry + 42, 4);
    widen(member, extras);
    *at = name_at + name_size + extras.size + gt_number_at(entry + 32, 2);
    return *at <= directory.size;
}

static bool find_data(struct zip *zip, struct gt_extent *data) {
    const struct member *member = &zip->member;
    uint8_t header[LOCAL_HEADER_BYTES];
    if (member->flags & FLAG_ENCRYPTED) {
        return gt_fail(&zip->error, GT_ERROR_FILE, "it is encrypted; unpack it first");
    }
    if (member->method != METHOD_STORED && member->method != METHOD_DEFLATE) {
        return gt_fail(&zip->error, GT_ERROR_FILE,
                       "it is compressed by method %" PRIu64 ", not by deflate; unpack it first",
                       member->method);
    }
    if (!read_record(zip->file, member->offset, "PK\3\4", header, sizeof header)) {
        return gt_fail(&zip->error, GT_ERROR_FILE, "its header in the zip file is damaged");
    }
    *data = gt_extent_part(zip->file,
                           member->offset + sizeof header + gt_number_at(header + 26, 2) +
                               gt_number_at(header + 28, 2),
                           member->packed_size);
    /* Members that share their data would let a small file take hours to read. */
    if (data->size < member->packed_size || data->size > zip->unclaimed) {
        return gt_fail(&zip->error, GT_ERROR_FILE, "it claims more bytes than the zip file has");
    }
    zip->unclaimed -= data->size;
    return true;
}

static bool fail_to_expand(struct zip *zip, const struct gt_expander *expander) {
    return gt_fail(&zip->error, GT_ERROR_FILE, "its data in the zip file is damaged (%s)",
                   gt_expander_error(expander));
}

static bool fail_to_write(struct zip *zip, int cause) {
    return gt_fail(&zip->error, GT_ERROR_FILE,
                   "cannot unpack its %" PRIu64 " bytes in %s: %s; TMPDIR names another directory",
                   zip->member.size, gt_tempfile_directory(), strerror(cause));
}

/* Writes the member to `fd`. Its first `size` bytes are already in zip->piece. */
static bool unpack(struct zip *zip, struct gt_expander *expander, size_t size, int fd) {
    const struct member *member = &zip->member;
    struct statvfs disk;
    if (fstatvfs(fd, &disk) == 0 && disk.f_blocks && disk.f_frsize &&
        member->size / disk.f_frsize > disk.f_bavail) {
        return fail_to_write(zip, ENOSPC);
    }
    uLong checksum = 0;
    for (uint64_t done = 0; size;) {
        checksum = crc32(checksum, zip->piece, (uInt)size);
        if (!gt_write_all(fd, zip->piece, size)) {
            return fail_to_write(zip, errno);
        }
        done += size;
        size = member->size - done < PIECE_BYTES ? member->size - done : PIECE_BYTES;
        if (!gt_expander_read(expander, done, zip->piece, size)) {
            return fail_to_expand(zip, expander);
        }
    }
    return checksum == member->checksum ||
           gt_fail(&zip->error, GT_ERROR_FILE,
                   "its data in the zip file is damaged (the checksum is wrong)");
}

static bool search_member(struct zip *zip) {
    const struct member *member = &zip->member;
    struct gt_extent data = {0};
    if (!find_data(zip, &data)) {
        return false;
    }
    struct gt_expander *expander = gt_expander_new(
        data, member->method == METHOD_STORED ? GT_COMPRESSION_NONE : GT_COMPRESSION_DEFLATE, 0);
    struct gt_bytes head = {zip->piece,
                            member->size < GT_HEAD_BYTES ? member->size : GT_HEAD_BYTES};
    bool ok = gt_expander_read(expander, 0, head.data, head.size) || fail_to_expand(zip, expander);
    if (ok && zip->visitor->wants(member->name, head)) {
        int fd = gt_tempfile_create(gt_tempfile_directory());
        ok = fd >= 0 ? unpack(zip, expander, head.size, fd) : fail_to_write(zip, errno);
        if (ok) {
            zip->visitor->search(zip->search, (struct gt_extent){fd, 0, member->size});
        }
        if (fd >= 0) {
            close(fd);
        }
    }
    gt_expander_free(expander);
    return ok;
}

void gt_zip_search(struct gt_search *search, struct gt_extent file,
                   const struct gt_zip_visitor *visitor) {
    const char *path = search->source;
    struct gt_builder source = {0};
    struct gt_extent directory = {0};
    struct zip *zip = gt_alloc(sizeof *zip);
    zip->search = search;
    zip->visitor = visitor;
    zip->file = file;
    zip->unclaimed = file.size;
    bool ok = find_directory(zip, &directory);
    if (!ok) {
        gt_search_fail(search, "the zip file is cut short, or the end of its directory is damaged");
    }
    for (uint64_t at = 0; ok && at < directory.size;) {
        uint64_t entry_at = directory.offset + at;
        if (!read_entry(zip, directory, &at)) {
            gt_search_fail(search, "the zip file's directory is damaged at byte %" PRIu64,
                           entry_at);
            break;
        }
        gt_builder_clear(&source);
        gt_builder_printf(&source, "%s(%s)", path, zip->member.name);
        search->source = gt_builder_text(&source);
        if (!search_member(zip)) {
            gt_search_fail(search, "%s", zip->error.message);
        }
        search->source = path;
    }
    gt_builder_free(&source);
    free(zip);
}
