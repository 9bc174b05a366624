/* Runs llvm-objdump on an AMD code object, and parses its listing. A source line is a comment,
 * "; FILE:LINE". An instruction is followed by "// ADDRESS: ENCODING". */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/base/builder.h"
#include "tools/base/demangle.h"
#include "tools/base/run_program.h"
#include "tools/disasm/job.h"
#include "tools/symbols/binary.h"

enum {
    WORD_BYTES = 4,
    GETPC_REACH = 3, /* how many instructions after s_getpc an address may be added to its result */
};

struct parser {
    const struct gt_disassembly_job *job;
    /* Has the inlined functions, which llvm-objdump does not print. It may be NULL. */
    struct gt_binary *binary;
    const char *section;
    struct gt_source_line line;           /* its file is NULL while no line is known */
    const struct gt_locations *locations; /* from which `source` was made, or NULL */
    const struct gt_source_line *source;
    struct gt_builder text;
};

static bool begins(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Gives each file one path. libdw's may be relative to `directory`, and clang names a header that
 * lies beside its source "./NAME". */
static const struct gt_source_line *add_line(struct parser *parser, struct gt_source_line line,
                                             const char *directory) {
    struct gt_builder path = {0};
    bool is_relative = directory && *directory == '/' && *line.file != '/';
    gt_builder_printf(&path, "%s%s%s", is_relative ? directory : "", is_relative ? "/" : "",
                      line.file);
    char *file = gt_builder_take(&path);
    for (char *dot; (dot = strstr(file, "/./"));) {
        memmove(dot, dot + 2, strlen(dot + 2) + 1);
    }
    line.file = file;
    const struct gt_source_line *added = gt_asm_listing_line(parser->job->listing, line);
    free(file);
    return added;
}

static bool are_same(const struct gt_locations *a, const struct gt_locations *b) {
    bool same = a && a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++) {
        same = a->items[i].function == b->items[i].function &&
               a->items[i].file == b->items[i].file && a->items[i].line == b->items[i].line;
    }
    return same;
}

/* An instruction that the compiler gave no line stays with the line before it. */
static const struct gt_source_line *source_at(struct parser *parser, uint64_t address) {
    const struct gt_locations *found =
        parser->binary ? gt_binary_locate(parser->binary, address + 1) : NULL;
    if (!parser->line.file) {
        return NULL;
    }
    if (!found || found->items[0].line != parser->line.line) {
        return parser->source =
                   parser->source ? parser->source : add_line(parser, parser->line, NULL);
    }
    if (parser->source && are_same(parser->locations, found)) {
        return parser->source;
    }
    parser->locations = found;
    parser->source = NULL;
    for (size_t i = found->count; i-- > 0;) {
        const struct gt_location *at = &found->items[i];
        bool is_inlined = i + 1 < found->count;
        char *name = is_inlined && at->function ? gt_demangle_base(at->function) : NULL;
        const char *file = i ? at->file : parser->line.file;
        if (file) {
            parser->source =
                add_line(parser, (struct gt_source_line){file, at->line, name, parser->source},
                         found->directory);
        }
        free(name);
    }
    return parser->source;
}

/* Leaves the last operand out of the instruction's shape. */
static void mask_operand(struct parser *parser, struct gt_instruction *instruction) {
    const char *blank = strrchr(instruction->text, ' ');
    gt_builder_clear(&parser->text);
    gt_builder_add(&parser->text, instruction->text,
                   blank ? (size_t)(blank - instruction->text) : strlen(instruction->text));
    instruction->shape = gt_asm_listing_text(parser->job->listing, gt_builder_text(&parser->text));
}

static bool is_branch(const char *text) {
    return begins(text, "s_branch ") || begins(text, "s_call_b64 ") ||
           (begins(text, "s_cbranch_") && !strstr(text, "_fork") && !strstr(text, "_join"));
}

/* The address of a function or a variable is its distance from an s_getpc, added in two halves. */
static bool adds_address(const struct gt_function_listing *function) {
    const struct gt_instruction *last = &function->instructions[function->count - 1];
    if (!begins(last->text, "s_add")) {
        return false;
    }
    bool is_high_half = begins(last->text, "s_addc_u32") || begins(last->text, "s_add_co_ci_u32");
    for (size_t back = 1; back <= GETPC_REACH && back < function->count; back++) {
        const struct gt_instruction *earlier = last - back;
        if (begins(earlier->text, "s_add")) {
            return is_high_half && earlier->shape != earlier->text;
        }
        if (begins(earlier->text, "s_getpc")) {
            return true;
        }
    }
    return false;
}

static void take_instruction(struct parser *parser, const char *text, const char *comment) {
    struct gt_asm_listing *listing = parser->job->listing;
    char *end = NULL;
    uint64_t address = strtoull(comment, &end, 16);
    const struct gt_code_range *range = gt_code_range_at(parser->job, parser->section, address);
    if (!range || *end != ':') {
        return;
    }
    struct gt_function_listing *function = &listing->functions[range->function];
    struct gt_instruction *instruction =
        gt_asm_listing_add(listing, function, address - range->start, text);
    instruction->source = source_at(parser, address);
    text = instruction->text;
    listing->undecoded += *text == '.' || *text == '<';
    bool is_padding = strcmp(text, "s_nop 0") == 0 || strcmp(text, "s_code_end") == 0;
    function->padding = is_padding ? function->padding + 1 : 0;
    if (is_branch(text)) {
        /* The operand counts words from the next instruction. */
        int64_t words = (int16_t)strtoull(end + 1, NULL, 16);
        uint64_t target = instruction->offset + (uint64_t)((words + 1) * WORD_BYTES);
        mask_operand(parser, instruction);
        if (target < range->end - range->start) {
            instruction->target = target;
            gt_builder_printf(&parser->text, " 0x%" PRIx64, target);
            instruction->text = gt_asm_listing_text(listing, gt_builder_text(&parser->text));
        }
    } else if (adds_address(function)) {
        mask_operand(parser, instruction);
    }
}

static void take_line(void *user, char *line) {
    static const char heading[] = "Disassembly of section ";
    struct parser *parser = user;
    char *colon = strrchr(line, ':'), *comment = strstr(line, "// ");
    if (begins(line, heading) && colon) {
        *colon = '\0';
        parser->section = gt_asm_listing_text(parser->job->listing, line + strlen(heading));
    } else if (begins(line, "; ") && colon && colon[1]) {
        *colon = '\0';
        parser->line.file = gt_asm_listing_text(parser->job->listing, line + 2);
        parser->line.line = (unsigned)strtoul(colon + 1, NULL, 10);
        parser->source = NULL;
    } else if (*line == '\t' && comment) {
        *comment = '\0';
        take_instruction(parser, line, comment + 3);
    } else if (colon && colon > line && colon[-1] == '>') {
        /* A function without lines must not inherit those of the one before it. */
        uint64_t address = strtoull(line, NULL, 16);
        const struct gt_code_range *range = gt_code_range_at(parser->job, parser->section, address);
        parser->line.file = range && range->start == address ? NULL : parser->line.file;
    }
}

/* Names every symbol in the wanted functions, because llvm-objdump stops at the next symbol, and a
 * kernel that was written in assembly has one for each label. */
static void select_symbols(const struct gt_disassembly_job *job, struct gt_builder *option) {
    struct gt_error ignored;
    for (size_t i = 1; i < job->image.symbol_count; i++) {
        struct gt_image_symbol symbol;
        struct gt_image_section section;
        if (gt_image_symbol(&job->image, i, &symbol, &ignored) && *symbol.name &&
            gt_image_section(&job->image, symbol.section, &section, &ignored) &&
            gt_code_range_at(job, section.name, symbol.entry.st_value)) {
            gt_builder_printf(option, "%s%s",
                              option->size ? "," : "--disassemble-symbols=", symbol.name);
        }
    }
}

bool gt_run_llvm_objdump(const struct gt_disassembly_job *job, struct gt_error *error) {
    struct gt_builder symbols = {0};
    select_symbols(job, &symbols);
    const char *words[] = {
        job->program,
        symbols.size && symbols.size <= GT_MOST_SELECTION_BYTES ? symbols.data : "--disassemble",
        "--disassemble-zeroes",
        GT_FIRST_INPUT,
        job->has_lines ? "--line-numbers" : NULL,
        NULL};
    struct parser parser = {.job = job, .section = ""};
    /* libdw cannot apply AMD's relocations, so it reads only a linked code object. */
    if (job->has_lines && job->image.header.e_type != ET_REL) {
        parser.binary = gt_binary_open_file(job->path);
    }
    struct gt_program_run run = {.words = words,
                                 .inputs = {job->fd},
                                 .input_count = 1,
                                 .take_line = take_line,
                                 .user = &parser};
    bool ok = gt_run_program(&run, error);
    if (parser.binary) {
        gt_binary_close(parser.binary);
    }
    gt_builder_free(&parser.text);
    gt_builder_free(&symbols);
    return ok;
}
