#include "tools/disasm/source_text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/alloc.h"
#include "tools/base/bytes.h"

enum {
    MOST_FILE_BYTES = 64 << 20,
    MOST_LINE_BYTES = 300,
};

static char *tidy(char *line) {
    for (char *blank = line; (blank = strpbrk(blank, "\t\r\f"));) {
        *blank = ' ';
    }
    line += strspn(line, " ");
    size_t size = strlen(line);
    while (size && line[size - 1] == ' ') {
        line[--size] = '\0';
    }
    if (size > MOST_LINE_BYTES) {
        size = MOST_LINE_BYTES - sizeof "…";
        while (size && (line[size] & 0xc0) == 0x80) {
            size--;
        }
        memcpy(line + size, "…", sizeof "…");
    }
    return line;
}

static void split(struct gt_source_file *file) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t capacity = 0;
    char *rest = file->text;
    rest += strncmp(rest, byte_order_mark, 3) == 0 ? 3 : 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        file->lines = (char **)gt_reserve((void *)file->lines, &capacity, file->line_count + 1,
                                          sizeof *file->lines);
        file->lines[file->line_count++] = tidy(line);
    }
}

/* The path comes from the binary, so a device or a pipe is not even opened. */
static void load(struct gt_source_file *file, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MOST_FILE_BYTES) {
        return;
    }
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0) {
        size_t size = (size_t)status.st_size;
        file->text = gt_alloc(size + 1);
        file->modified = status.st_mtime;
        gt_extent_read((struct gt_extent){fd, 0, size}, 0, file->text, size);
        close(fd);
        split(file);
    }
}

const struct gt_source_file *gt_source_file_at(struct gt_source_files *files, const char *path) {
    size_t known = files->paths.count, index = gt_names_add(&files->paths, path)->index;
    files->files = gt_reserve(files->files, &files->capacity, index + 1, sizeof *files->files);
    if (index == known) {
        load(&files->files[index], path);
    }
    return &files->files[index];
}

const char *gt_source_file_line(const struct gt_source_file *file, unsigned line) {
    return line && line <= file->line_count ? file->lines[line - 1] : "";
}

void gt_source_files_free(struct gt_source_files *files) {
    for (size_t i = 0; i < files->paths.count; i++) {
        free(files->files[i].text);
        free((void *)files->files[i].lines);
    }
    free(files->files);
    gt_names_free(&files->paths);
}
