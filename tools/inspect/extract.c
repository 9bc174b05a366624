#include "tools/inspect/extract.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "tools/base/outfile.h"
#include "tools/base/text.h"

enum {
    MAX_PART_BYTES = 100
};

static const struct {
    const char *extension, *command;
} kinds[] = {
    [GT_CODE_CUBIN] = {"cubin", "nvdisasm -c"},
    [GT_CODE_PTX] = {"ptx", "cat"},
    [GT_CODE_AMD] = {"hsaco", "llvm-objdump -d"},
    [GT_CODE_BITCODE] = {"bc", "llvm-dis -o -"},
};

/* Appends `text` to a file name, with '_' in place of characters such as '/'. The text may come
 * from the inspected file, and must not be able to lead out of the output directory. */
static void add_part(struct gt_builder *path, const char *text) {
    for (size_t i = 0; text[i] && i < MAX_PART_BYTES; i++) {
        bool is_plain = isalnum((unsigned char)text[i]) || (i && strchr("._+-", text[i]));
        gt_builder_add(path, is_plain ? &text[i] : "_", 1);
    }
}

/* Builds a path that this extraction has not used yet. Inputs with the same name from different
 * directories are told apart by ~2, ~3 and so on. */
static void choose_path(struct gt_extraction *extraction, const char *source,
                        const struct gt_code *code, struct gt_builder *path) {
    const char *directory = extraction->directory;
    const char *slash = strrchr(source, '/');
    size_t taken = extraction->written.count;
    for (unsigned attempt = 1; extraction->written.count == taken; attempt++) {
        gt_builder_clear(path);
        gt_builder_printf(path, "%s%s%s", *directory == '-' ? "./" : "", directory,
                          directory[strlen(directory) - 1] == '/' ? "" : "/");
        add_part(path, slash ? slash + 1 : source);
        if (attempt > 1) {
            gt_builder_printf(path, "~%u", attempt);
        }
        gt_builder_printf(path, ".%" PRIu64 ".", code->number);
        add_part(path, *code->arch ? code->arch : "unknown");
        gt_builder_printf(path, ".%s", kinds[code->kind].extension);
        gt_names_add(&extraction->written, gt_builder_text(path));
    }
}

static bool make_directories(const char *path, struct gt_error *error) {
    struct gt_builder parent = {0};
    bool ok = true;
    for (const char *slash = path; ok && (slash = strchr(slash + 1, '/'));) {
        gt_builder_clear(&parent);
        gt_builder_add(&parent, path, (size_t)(slash - path));
        ok = mkdir(gt_builder_text(&parent), 0777) == 0 || errno == EEXIST ||
             gt_fail(error, GT_ERROR_FILE, "cannot make %s: %s", gt_builder_text(&parent),
                     strerror(errno));
    }
    gt_builder_free(&parent);
    return ok;
}

static bool write_file(const char *path, struct gt_bytes bytes, bool replaces,
                       struct gt_error *error) {
    struct gt_outfile out;
    if (!gt_outfile_check(path, replaces, error) || !gt_outfile_open(&out, path, error)) {
        return false;
    }
    fwrite(bytes.data, 1, bytes.size, out.file);
    return gt_outfile_commit(&out, error);
}

bool gt_extract(struct gt_extraction *extraction, const char *source, const struct gt_code *code,
                FILE *commands, struct gt_error *error) {
    struct gt_builder path = {0}, word = {0};
    choose_path(extraction, source, code, &path);
    bool ok = (extraction->written.count > 1 || make_directories(gt_builder_text(&path), error)) &&
              write_file(gt_builder_text(&path), code->bytes, extraction->replaces, error);
    if (ok) {
        gt_text_add_shell(&word, gt_builder_text(&path));
        gt_text_line(commands, "  extracted; to read it: %s %s", kinds[code->kind].command,
                     gt_builder_text(&word));
    }
    gt_builder_free(&path);
    gt_builder_free(&word);
    return ok;
}

void gt_extraction_free(struct gt_extraction *extraction) {
    gt_names_free(&extraction->written);
}
