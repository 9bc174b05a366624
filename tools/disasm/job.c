#include "tools/disasm/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/base/alloc.h"
#include "tools/base/run_program.h"

static int by_place(const void *first, const void *second) {
    const struct gt_code_range *a = first, *b = second;
    int order = strcmp(a->section, b->section);
    return order ? order : (a->start > b->start) - (a->start < b->start);
}

static int by_containing(const void *key, const void *item) {
    const struct gt_code_range *place = key, *range = item;
    int order = strcmp(place->section, range->section);
    return order ? order : (place->start >= range->end) - (place->start < range->start);
}

const struct gt_code_range *gt_code_range_at(const struct gt_disassembly_job *job,
                                             const char *section, uint64_t address) {
    struct gt_code_range place = {.section = section, .start = address};
    return bsearch(&place, job->ranges, job->range_count, sizeof place, by_containing);
}

/* Lists every function of the image. `function` is `wanted->count` or more for those that are not
 * wanted. */
static bool list_functions(struct gt_disassembly_job *job, struct gt_names *wanted,
                           struct gt_error *error) {
    const struct gt_image *image = &job->image;
    bool is_cubin = image->header.e_machine == EM_CUDA;
    for (size_t i = 1; i < image->symbol_count; i++) {
        struct gt_image_symbol symbol;
        struct gt_image_section section;
        if (!gt_image_symbol(image, i, &symbol, error) ||
            !gt_image_section(image, symbol.section, &section, error)) {
            return false;
        }
        if (GELF_ST_TYPE(symbol.entry.st_info) != STT_FUNC || !symbol.section) {
            continue;
        }
        /* A cubin's kernel has a section to itself and its subroutines. A kernel that was written
         * in assembly may have no size. */
        uint64_t start = symbol.entry.st_value;
        job->ranges[job->range_count++] = (struct gt_code_range){
            .section = section.name,
            .start = start,
            .end = is_cubin || !symbol.entry.st_size ? UINT64_MAX : start + symbol.entry.st_size,
            .symbol = i,
            .function = gt_names_add(wanted, symbol.name)->index,
        };
    }
    qsort(job->ranges, job->range_count, sizeof *job->ranges, by_place);
    for (size_t i = 1; !is_cubin && i < job->range_count; i++) {
        struct gt_code_range *range = &job->ranges[i - 1];
        if (range->end == UINT64_MAX && strcmp(range->section, range[1].section) == 0) {
            range->end = range[1].start;
        }
    }
    return true;
}

static bool find_ranges(struct gt_disassembly_job *job, const char *const *names, size_t count,
                        struct gt_error *error) {
    struct gt_names wanted = {0};
    size_t *functions = gt_alloc((count + 1) * sizeof *functions);
    for (size_t i = 0; i < count; i++) {
        functions[gt_names_add(&wanted, names[i])->index] = i;
    }
    size_t wanted_count = wanted.count, kept = 0;
    job->ranges = gt_alloc((job->image.symbol_count + 1) * sizeof *job->ranges);
    bool ok = list_functions(job, &wanted, error);
    for (size_t i = 0; i < job->range_count; i++) {
        struct gt_code_range range = job->ranges[i];
        if (range.function < wanted_count) {
            range.function = functions[range.function];
            job->ranges[kept++] = range;
        }
    }
    job->range_count = kept;
    free(functions);
    gt_names_free(&wanted);
    return ok && (kept || gt_fail(error, GT_ERROR_FILE, "it has no symbol for the kernel's code"));
}

bool gt_disassembly_job_open(struct gt_disassembly_job *job, struct gt_bytes bytes,
                             const char *const *names, size_t count, struct gt_error *error) {
    *job = (struct gt_disassembly_job){.fd = -1};
    if (!gt_image_open(&job->image, bytes, error) || !find_ranges(job, names, count, error)) {
        return false;
    }
    for (size_t i = 1; i < job->image.section_count; i++) {
        struct gt_image_section section;
        job->has_lines |= gt_image_section(&job->image, i, &section, error) &&
                          strcmp(section.name, ".debug_line") == 0;
    }
    job->fd = gt_memory_file(bytes.data, bytes.size, error);
    snprintf(job->path, sizeof job->path, "/proc/self/fd/%d", job->fd);
    return job->fd >= 0;
}

void gt_disassembly_job_close(struct gt_disassembly_job *job) {
    if (job->fd >= 0) {
        close(job->fd);
    }
    free(job->ranges);
    gt_image_close(&job->image);
}
