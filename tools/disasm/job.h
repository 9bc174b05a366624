/* One run of a disassembler: what each vendor's reader is given. */
#ifndef GT_TOOLS_DISASM_JOB_H
#define GT_TOOLS_DISASM_JOB_H

#include "tools/base/image.h"
#include "tools/disasm/listing.h"

enum {
    /* Linux limits an argument to 128 KiB. If it takes more than this to name the wanted functions,
     * the disassembler prints all of them. */
    GT_MOST_SELECTION_BYTES = 100 << 10
};

/* Where a wanted function lies in the code object. */
struct gt_code_range {
    const char *section;
    uint64_t start, end;
    size_t symbol;   /* its index in the symbol table */
    size_t function; /* its index in the listing */
};

struct gt_disassembly_job {
    const char *program;
    struct gt_image image;
    int fd;                       /* a file with the image's bytes */
    char path[32];                /* at which this process can open that file */
    struct gt_code_range *ranges; /* sorted by section and start */
    size_t range_count;
    bool has_lines;
    struct gt_asm_listing *listing;
};

/* Finds the functions with these names in `bytes`. Call gt_disassembly_job_close even after a
 * failure. */
bool gt_disassembly_job_open(struct gt_disassembly_job *job, struct gt_bytes bytes,
                             const char *const *names, size_t count, struct gt_error *error);
void gt_disassembly_job_close(struct gt_disassembly_job *job);

/* Returns the wanted function that holds this address, or NULL. */
const struct gt_code_range *gt_code_range_at(const struct gt_disassembly_job *job,
                                             const char *section, uint64_t address);

/* Each runs job->program, and fills job->listing from what it prints. */
bool gt_run_nvdisasm(const struct gt_disassembly_job *job, struct gt_error *error);
bool gt_run_llvm_objdump(const struct gt_disassembly_job *job, struct gt_error *error);

#endif
