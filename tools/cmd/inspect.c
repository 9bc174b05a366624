/*
 * `gtrace inspect`: parses the options. tools/inspect/ reads the binaries and prints their kernels.
 */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/settings/settings.h"
#include "tools/cli/command.h"
#include "tools/cli/options.h"
#include "tools/inspect/inspection.h"
#include "tools/inspect/print.h"

enum {
    MOST_BLOCK_THREADS = 1024,
    MOST_CODE_BYTES = INT32_MAX,
};

static const char help_text[] =
    "usage: gtrace inspect [OPTION]... FILE...\n"
    "Prints the registers, memory and spills of each kernel, as ptxas -v and clang -S would.\n"
    "It needs no GPU and no rebuild. A FILE is a program, library, object, archive, wheel,\n"
    "fat binary, offload bundle, cubin, PTX or AMD code object.\n\n"
    "  -k, --kernel REGEX         only kernels whose plain, full or mangled name matches\n"
    "      --arch ARCH[,ARCH]...  only these, such as sm_90 (or 9.0), gfx90a, or compute_90 for "
    "PTX\n"
    "      --block THREADS        the occupancy with such blocks (256, or 16x16), what limits it,\n"
    "                             and what would give more\n"
    "      --dynamic-shared SIZE  the shared memory that the launch adds, such as 8192 or 48K\n"
    "      --asm                  also each kernel's instructions, with their source lines;\n"
    "                             it needs nvdisasm or llvm-objdump\n"
    "      --diff                 only what differs between the two architectures of --arch,\n"
    "                             or else between two FILEs\n"
    "      --explain              say what each figure means; it needs no FILE\n"
    "      --extract DIRECTORY    write each code object there, and say how to disassemble it\n"
    "      --force-overwrite      replace files that are already there\n"
    "  -f, --format FORMAT        text (default), csv, tsv or json\n\n"
    "Examples:\n"
    "  gtrace inspect ./matrixMul\n"
    "  gtrace inspect --block 256 --explain -k '^vectorAdd$' ./vectorAdd\n"
    "  gtrace inspect --arch sm_90 -f csv libtorch_cuda.so > kernels.csv\n"
    "  gtrace inspect --asm -k matrixMul ./matrixMul\n"
    "  gtrace inspect --diff --arch gfx906,gfx908 ./vectorAdd-hip\n"
    "  gtrace inspect --arch gfx908 --extract code ./vectorAdd-hip\n";

struct choices {
    bool help;
    const char *pattern, *block, *dynamic_shared, *format;
    struct gt_string_list archs, operands;
};

/* Parses X, XxY or XxYxZ, where commas may stand for the x, into a number of threads. */
static bool parse_block(const char *text, uint64_t *threads, struct gt_error *error) {
    const char *at = text;
    *threads = 1;
    for (int dimension = 0; dimension < 3 && strspn(at, "0123456789"); dimension++) {
        char *end = NULL;
        unsigned long size = strtoul(at, &end, 10);
        if (!size || size > MOST_BLOCK_THREADS / *threads) {
            break;
        }
        *threads *= size;
        if (!*end) {
            return true;
        }
        at = strchr("xX,", *end) ? end + 1 : "";
    }
    return gt_fail(error, GT_ERROR_USAGE,
                   "--block takes 1 to %d threads, as in 256 or 16x16, not '%s'",
                   MOST_BLOCK_THREADS, text);
}

static bool parse_dynamic_shared(const char *text, struct gt_block_choice *block,
                                 struct gt_error *error) {
    if (!block->threads) {
        return gt_fail(error, GT_ERROR_USAGE, "--dynamic-shared needs --block");
    }
    return strcmp(text, "0") == 0 ||
           (gt_parse_size(text, &block->dynamic_shared_bytes) &&
            block->dynamic_shared_bytes <= UINT32_MAX) ||
           gt_fail(error, GT_ERROR_USAGE, "--dynamic-shared takes a size such as 48K, not '%s'",
                   text);
}

static bool parse_format(const char *text, struct gt_style *style, struct gt_error *error) {
    static const struct gt_format *const formats[] = {&gt_format_csv, &gt_format_tsv,
                                                      &gt_format_json, NULL};
    for (size_t i = 0; formats[i]; i++) {
        if (strcasecmp(text, formats[i]->name) == 0) {
            style->format = formats[i];
        }
    }
    return style->format || strcasecmp(text, "text") == 0 ||
           gt_fail(error, GT_ERROR_USAGE, "unknown format '%s'; use text, csv, tsv or json", text);
}

static bool take_choices(const struct choices *choices, struct gt_inspection *inspection,
                         struct gt_error *error) {
    inspection->wanted.archs = choices->archs.items;
    inspection->wanted.arch_count = choices->archs.count;
    return parse_format(choices->format, &inspection->style, error) &&
           (!choices->block || parse_block(choices->block, &inspection->block.threads, error)) &&
           (!choices->dynamic_shared ||
            parse_dynamic_shared(choices->dynamic_shared, &inspection->block, error)) &&
           (!choices->pattern ||
            gt_wanted_set_pattern(&inspection->wanted, choices->pattern, error));
}

static bool act(const struct choices *choices, struct gt_inspection *inspection,
                struct gt_error *error) {
    if (!take_choices(choices, inspection, error)) {
        return false;
    }
    if (!choices->operands.count && inspection->explains) {
        gt_print_nvidia_terms(stdout);
        gt_print_amd_terms(stdout);
        return true;
    }
    if (!choices->operands.count) {
        return gt_fail(error, GT_ERROR_USAGE, "inspect needs a file; see gtrace inspect --help");
    }
    if (inspection->compares && choices->archs.count != 2 && choices->operands.count != 2) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "--diff needs two architectures, as in --arch sm_80,sm_90, or two files");
    }
    return gt_inspect(inspection, choices->operands.items, choices->operands.count, error);
}

static bool run(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    struct choices choices = {.format = "text"};
    struct gt_inspection inspection = {.file = stdout, .most_code_bytes = MOST_CODE_BYTES};
    const struct gt_option options[] = {
        {"help", 'h', .on = &choices.help},
        {"kernel", 'k', .value = &choices.pattern, .is_filter = true},
        {"arch", 0, .list = &choices.archs},
        {"block", 0, .value = &choices.block},
        {"dynamic-shared", 0, .value = &choices.dynamic_shared},
        {"asm", 0, .on = &inspection.shows_asm},
        {"diff", 0, .on = &inspection.compares},
        {"explain", 0, .on = &inspection.explains},
        {"extract", 0, .value = &inspection.extraction.directory},
        {"force-overwrite", 0, .on = &inspection.extraction.replaces},
        {"format", 'f', .value = &choices.format},
        {0},
    };
    (void)program_exit;
    bool ok = gt_options_parse("inspect", options, arguments, &choices.operands, error);
    if (ok && choices.help) {
        fputs(help_text, stdout);
    } else if (ok) {
        ok = act(&choices, &inspection, error);
    }
    gt_wanted_free(&inspection.wanted);
    gt_extraction_free(&inspection.extraction);
    gt_string_list_free(&choices.archs);
    gt_string_list_free(&choices.operands);
    return ok;
}

const struct gt_command gt_inspect_command = {
    "inspect", "show kernels' registers, memory and occupancy, from a binary", run};
