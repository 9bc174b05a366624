#include "tools/disasm/disassemble.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/disasm/installed.h"
#include "tools/disasm/job.h"

enum {
    /* An architecture is given up after this many failures without a success. One failure may be
     * due to a damaged code object, but a library has thousands to fail on. */
    MOST_FAILURES = 3,
    OLDEST_SM_OF_CUDA_13 = 75,
};

struct gt_disassembler_choice {
    bool has_worked;
    size_t program; /* the index of the path to try first */
    unsigned failures;
    struct gt_error error;
};

static const struct vendor {
    const char *program, *packages;
    void (*find)(struct gt_names *paths);
    bool (*run)(const struct gt_disassembly_job *job, struct gt_error *error);
} vendors[GT_DISASSEMBLER_KINDS] = {
    [GT_NVDISASM] = {"nvdisasm",
                     "cuda-nvdisasm from conda-forge or NVIDIA's repositories, or "
                     "nvidia-cuda-nvdisasm from pip; or set CUDA_HOME",
                     gt_find_nvdisasm, gt_run_nvdisasm},
    [GT_LLVM_OBJDUMP] = {"llvm-objdump",
                         "llvm or llvm-VERSION from apt, llvm-tools from conda-forge, or ROCm's "
                         "rocm-llvm; or set ROCM_PATH",
                         gt_find_llvm_objdump, gt_run_llvm_objdump},
};

static bool run_one(const struct vendor *vendor, const struct gt_disassembly_job *job,
                    struct gt_error *error) {
    if (!vendor->run(job, error)) {
        return false;
    }
    for (size_t i = 0; i < job->listing->function_count; i++) {
        if (job->listing->functions[i].count) {
            return true;
        }
    }
    return gt_fail(error, GT_ERROR_FILE, "%s printed no instructions", job->program);
}

/* Tries the programs until one knows every instruction, and keeps the best listing. After a
 * failure, `error` has the complaint of the first. */
static bool run_best(const struct vendor *vendor, const struct gt_names *paths,
                     struct gt_disassembler_choice *choice, struct gt_disassembly_job *job,
                     const char *const *names, size_t count, struct gt_asm_listing *best,
                     struct gt_error *error) {
    size_t first = choice->program;
    for (size_t i = 0; i < paths->count && (!best->functions || best->undecoded); i++) {
        struct gt_asm_listing listing;
        struct gt_error later;
        size_t program = (first + i) % paths->count;
        gt_asm_listing_init(&listing, names, count);
        job->program = paths->items[program]->text;
        job->listing = &listing;
        if (run_one(vendor, job, i ? &later : error) &&
            (!best->functions || listing.undecoded < best->undecoded)) {
            gt_asm_listing_free(best);
            *best = listing;
            choice->program = program;
            choice->has_worked = true;
        } else {
            gt_asm_listing_free(&listing);
        }
        job->listing = NULL;
    }
    return best->functions;
}

static void advise(const struct vendor *vendor, const char *arch, const char *complaint,
                   struct gt_error *error) {
    bool is_retired =
        strncmp(arch, "sm_", 3) == 0 && strtoul(arch + 3, NULL, 10) < OLDEST_SM_OF_CUDA_13;
    gt_fail(error, GT_ERROR_FILE,
            "no %s here reads %s: %s. Unless the code is damaged, install %s: %s", vendor->program,
            arch, complaint, is_retired ? "that of CUDA 12" : "one as new as the compiler",
            vendor->packages);
}

static bool run_job(struct gt_disassemblers *all, struct gt_disassembly_job *job, const char *arch,
                    const char *const *names, size_t count, struct gt_asm_listing *listing,
                    struct gt_error *error) {
    size_t kind = job->image.header.e_machine == EM_CUDA ? GT_NVDISASM : GT_LLVM_OBJDUMP;
    const struct vendor *vendor = &vendors[kind];
    if (!all->has_looked[kind]) {
        all->has_looked[kind] = true;
        vendor->find(&all->paths[kind]);
    }
    if (!all->paths[kind].count) {
        return gt_fail(error, GT_ERROR_FILE, "%s is not installed. Install %s", vendor->program,
                       vendor->packages);
    }
    size_t index = gt_names_add(&all->archs, arch)->index;
    all->choices = gt_reserve(all->choices, &all->choice_capacity, index + 1, sizeof *all->choices);
    struct gt_disassembler_choice *choice = &all->choices[index];
    if (choice->failures < MOST_FAILURES) {
        if (run_best(vendor, &all->paths[kind], choice, job, names, count, listing, error)) {
            return true;
        }
        if (choice->has_worked) {
            return false;
        }
        choice->failures++;
        advise(vendor, arch, error->message, &choice->error);
    }
    *error = choice->error;
    return false;
}

bool gt_disassemble(struct gt_disassemblers *disassemblers, struct gt_bytes code, const char *arch,
                    const char *const *names, size_t count, struct gt_asm_listing *listing,
                    struct gt_error *error) {
    struct gt_disassembly_job job;
    *listing = (struct gt_asm_listing){0};
    /* With this variable set, llvm-objdump would ask a debuginfod server for debug info. */
    unsetenv("DEBUGINFOD_URLS");
    bool ok = gt_disassembly_job_open(&job, code, names, count, error) &&
              run_job(disassemblers, &job, arch, names, count, listing, error);
    gt_disassembly_job_close(&job);
    return ok;
}

void gt_disassemblers_free(struct gt_disassemblers *disassemblers) {
    for (size_t i = 0; i < GT_DISASSEMBLER_KINDS; i++) {
        gt_names_free(&disassemblers->paths[i]);
    }
    gt_names_free(&disassemblers->archs);
    free(disassemblers->choices);
}
