/* Fuzzes `gtrace inspect`, with the fuzzer's input as the file to inspect. Whatever the input
 * holds, the output must have no byte below the space character except newlines. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/inspect/inspection.h"
#include "tools/inspect/search.h"

enum {
    MOST_BYTES = 1 << 20
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void inspect(char *path, const struct gt_format *format, uint64_t threads, bool shows_asm) {
    char *text = NULL;
    size_t size = 0;
    struct gt_error error;
    struct gt_inspection inspection = {
        .file = open_memstream(&text, &size),
        .style = {.format = format},
        .block = {.threads = threads},
        .shows_asm = shows_asm,
        .most_code_bytes = MOST_BYTES,
    };
    gt_inspect(&inspection, &path, 1, &error);
    fclose(inspection.file);
    for (size_t i = 0; i < size; i++) {
        if ((unsigned char)text[i] < ' ' && text[i] != '\n') {
            abort();
        }
    }
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct gt_format *formats[] = {NULL, &gt_format_csv, &gt_format_json};
    char path[32];
    int fd = memfd_create("input", 0);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size) {
        abort();
    }
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    size_t choice = size;
    for (size_t i = 0; i < size; i += 8) {
        choice += data[i];
    }
    /* Only PTX is listed, because other code would start a disassembler for each input. */
    bool is_ptx = gt_code_kind_of((struct gt_bytes){(uint8_t *)data, size}) == GT_CODE_PTX;
    inspect(path, formats[choice % 3], choice % 2 ? 0 : choice % 1024 + 1, is_ptx && choice % 5);
    close(fd);
    return 0;
}
