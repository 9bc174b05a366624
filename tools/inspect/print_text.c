/* Prints code objects and kernels as text, in the words that ptxas and AMD's compiler use. */
#include <inttypes.h>

#include "tools/base/text.h"
#include "tools/inspect/caveats.h"
#include "tools/inspect/print.h"

static const struct wording {
    const char *name;
    const char *singular; /* the word for a count of 1; NULL if the figure is a size */
} wordings[GT_RESOURCE_COUNT] = {
    [GT_RESOURCE_REGISTERS] = {"registers", "register"},
    [GT_RESOURCE_BARRIERS] = {"barriers", "barrier"},
    [GT_RESOURCE_SHARED] = {"smem", NULL},
    [GT_RESOURCE_FRAME] = {"stack frame", NULL},
    [GT_RESOURCE_STACK] = {"cumulative stack size", NULL},
    [GT_RESOURCE_SPILL_STORES] = {"spill stores", NULL},
    [GT_RESOURCE_SPILL_LOADS] = {"spill loads", NULL},
    [GT_RESOURCE_SGPRS] = {"SGPRs", "SGPR"},
    [GT_RESOURCE_VGPRS] = {"VGPRs", "VGPR"},
    [GT_RESOURCE_AGPRS] = {"AGPRs", "AGPR"},
    [GT_RESOURCE_LDS] = {"LDS", NULL},
    [GT_RESOURCE_SCRATCH] = {"scratch", NULL},
    [GT_RESOURCE_SGPR_SPILLS] = {"SGPR spills", "SGPR spill"},
    [GT_RESOURCE_VGPR_SPILLS] = {"VGPR spills", "VGPR spill"},
    [GT_RESOURCE_KERNARG] = {"kernarg", NULL},
    [GT_RESOURCE_WAVEFRONT] = {"wavefront size", NULL},
    [GT_RESOURCE_CODE] = {"code", NULL},
};

static const char *comma(const struct gt_builder *line) {
    return line->size ? ", " : "";
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void add_figure(struct gt_builder *line, const struct gt_code_kernel *kernel,
                       enum gt_resource figure) {
    const struct wording *wording = &wordings[figure];
    uint64_t value = kernel->figures[figure];
    if (value == GT_UNKNOWN) {
        gt_builder_printf(line, "%s%s unknown", comma(line), wording->name);
    } else if (figure == GT_RESOURCE_WAVEFRONT) {
        gt_builder_printf(line, "%s%s %" PRIu64, comma(line), wording->name, value);
    } else {
        gt_builder_printf(line, "%s%" PRIu64 " %s%s", comma(line), value,
                          wording->singular ? "" : "bytes ",
                          wording->singular && value == 1 ? wording->singular : wording->name);
    }
}

static void add_figures(struct gt_builder *line, const struct gt_code_kernel *kernel,
                        enum gt_resource first, enum gt_resource last) {
    for (enum gt_resource figure = first; figure <= last; figure++) {
        add_figure(line, kernel, figure);
    }
}

static void add_banks(struct gt_builder *line, const uint64_t *bytes) {
    for (int bank = 0; bank < GT_CONSTANT_BANKS; bank++) {
        if (bytes[bank]) {
            gt_builder_printf(line, "%s%" PRIu64 " bytes cmem[%d]", comma(line), bytes[bank], bank);
        }
    }
}

static void end_line(FILE *file, struct gt_builder *line) {
    if (line->size) {
        gt_text_line(file, "    %s", gt_builder_text(line));
    }
    gt_builder_clear(line);
}

void gt_print_code_heading(FILE *file, const struct gt_code *code) {
    struct gt_builder module = {0};
    if (code->kind == GT_CODE_CUBIN && gt_code_has_figures(code)) {
        gt_builder_printf(&module, ": %" PRIu64 " bytes gmem", code->global_bytes);
        add_banks(&module, code->constant_bytes);
    }
    gt_text_line(file, "%s, code object %" PRIu64 ", %s%s", code->source, code->number,
                 *code->arch ? code->arch : "unknown architecture", gt_builder_text(&module));
    if (gt_code_caveat(code)) {
        fprintf(file, "  (%s)\n", gt_code_caveat(code));
    }
    gt_builder_free(&module);
}

static void print_figures(FILE *file, struct gt_builder *line,
                          const struct gt_inspected *inspected) {
    const struct gt_code_kernel *kernel = inspected->kernel;
    if (inspected->code->kind == GT_CODE_AMD) {
        add_figures(line, kernel, GT_RESOURCE_SGPRS, GT_RESOURCE_LDS);
        add_figure(line, kernel, GT_RESOURCE_KERNARG);
        add_figure(line, kernel, GT_RESOURCE_CODE);
        end_line(file, line);
        add_figures(line, kernel, GT_RESOURCE_SCRATCH, GT_RESOURCE_VGPR_SPILLS);
        add_figure(line, kernel, GT_RESOURCE_WAVEFRONT);
    } else if (gt_code_has_figures(inspected->code)) {
        add_figures(line, kernel, GT_RESOURCE_REGISTERS, GT_RESOURCE_SHARED);
        add_banks(line, kernel->constant_bytes);
        end_line(file, line);
        add_figure(line, kernel, GT_RESOURCE_FRAME);
        add_figures(line, kernel, GT_RESOURCE_SPILL_STORES, GT_RESOURCE_SPILL_LOADS);
        if (kernel->figures[GT_RESOURCE_STACK] != kernel->figures[GT_RESOURCE_FRAME]) {
            add_figure(line, kernel, GT_RESOURCE_STACK);
        }
    } else {
        add_figure(line, kernel, GT_RESOURCE_REGISTERS);
    }
    end_line(file, line);
}

static void print_fit(FILE *file, struct gt_builder *line, const struct gt_inspected *inspected) {
    const struct gt_fit *fit = &inspected->fit;
    gt_builder_printf(line, "occupancy with %" PRIu64 " thread%s: ", fit->threads,
                      plural(fit->threads));
    if (!fit->is_known) {
        gt_builder_printf(line, "unknown, since %s", fit->cause);
    } else if (!fit->waves && !fit->blocks) {
        gt_builder_printf(line, "it cannot be launched, limited by %s", fit->cause);
    } else if (inspected->code->kind == GT_CODE_AMD) {
        gt_builder_printf(line, "%" PRIu32 " wave%s a SIMD (%.1f%%), limited by %s", fit->waves,
                          plural(fit->waves), fit->percent, fit->cause);
    } else {
        gt_builder_printf(line,
                          "%" PRIu32 " block%s, %" PRIu32 " warp%s an SM (%.1f%%), limited by %s",
                          fit->blocks, plural(fit->blocks), fit->warps, plural(fit->warps),
                          fit->percent, fit->cause);
    }
    end_line(file, line);
    gt_builder_put(line, fit->threshold);
    end_line(file, line);
}

void gt_print_kernel(FILE *file, const struct gt_inspected *inspected) {
    struct gt_builder line = {0};
    gt_text_line(file, "  %s", inspected->name);
    print_figures(file, &line, inspected);
    gt_add_kernel_caveats(&line, inspected->code, inspected->kernel);
    end_line(file, &line);
    if (inspected->fit.threads) {
        print_fit(file, &line, inspected);
    }
    gt_builder_free(&line);
}
