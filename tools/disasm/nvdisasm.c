/* Runs nvdisasm, and parses its listing. That has a .section line before each kernel, labels at the
 * margin, comments with source lines, and instructions that begin with their offset in a comment.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/base/run_program.h"
#include "tools/disasm/inlined_names.h"
#include "tools/disasm/job.h"

enum {
    MOST_INLINED = 256,
    CALL_REACH = 64, /* how many instructions before a call its return address may be set */
};

struct parser {
    const struct gt_disassembly_job *job;
    struct gt_inlined_names inlined_names;
    struct gt_function_listing *function; /* NULL in a section that is not wanted */
    const char *subroutine;
    const struct gt_source_line *source;
    /* The lines that the comments since the last instruction have named, innermost first. */
    struct gt_source_line frames[MOST_INLINED];
    size_t frame_count;
    bool expects_caller; /* the last comment named a caller, which the next one repeats */
    /* For each label of the section, the index of the instruction after it. */
    struct gt_idmap labels;
    struct gt_builder text, shape;
};

static const char label_prefix[] = ".L_";

static char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? (char *)text + strlen(prefix) : NULL;
}

/* Parses a label such as .L_x_7, or an older nvdisasm's .L_7, into a key for `labels`. */
static uint64_t parse_label(const char *label, char **end) {
    const char *digits = label + strlen(label_prefix);
    return strtoull(after(digits, "x_") ? digits + 2 : digits, end, 10) + 1;
}

static void add_both(struct parser *parser, const char *text, size_t size) {
    gt_builder_add(&parser->text, text, size);
    gt_builder_add(&parser->shape, text, size);
}

/* Replaces each label with its offset, as in `BRA 0x1c0`. nvdisasm numbers labels through the whole
 * cubin, so their names would depend on the other kernels. */
static void resolve_labels(struct parser *parser, struct gt_instruction *instruction) {
    const struct gt_function_listing *function = parser->function;
    const char *rest = instruction->text;
    gt_builder_clear(&parser->text);
    gt_builder_clear(&parser->shape);
    for (const char *label; (label = strstr(rest, label_prefix));) {
        char *end = NULL;
        const size_t *index = gt_idmap_get(&parser->labels, parse_label(label, &end));
        if (!index || *index >= function->count) {
            add_both(parser, rest, (size_t)(end - rest));
            rest = end;
            continue;
        }
        bool is_quoted = label - rest >= 2 && after(label - 2, "`(") && *end == ')';
        add_both(parser, rest, (size_t)(label - rest) - (is_quoted ? 2 : 0));
        instruction->target = function->instructions[*index].offset;
        gt_builder_printf(&parser->text, "0x%" PRIx64, instruction->target);
        rest = end + is_quoted;
    }
    add_both(parser, rest, strlen(rest));
    instruction->text = gt_asm_listing_text(parser->job->listing, gt_builder_text(&parser->text));
    instruction->shape = gt_asm_listing_text(parser->job->listing, gt_builder_text(&parser->shape));
}

/* Takes `size` bytes at `from` out of the instruction's shape. */
static void cut_shape(struct parser *parser, struct gt_instruction *instruction, const char *from,
                      size_t size) {
    gt_builder_clear(&parser->shape);
    gt_builder_add(&parser->shape, instruction->shape, (size_t)(from - instruction->shape));
    gt_builder_put(&parser->shape, from + size);
    instruction->shape = gt_asm_listing_text(parser->job->listing, gt_builder_text(&parser->shape));
}

/* A call's return address is moved to a register as a plain number. */
static void mask_return_address(struct parser *parser, size_t call) {
    struct gt_instruction *all = parser->function->instructions;
    for (size_t i = call; i-- > 0 && call - i <= CALL_REACH;) {
        const char *number = strstr(all[i].shape, ", 0x");
        if (number && strstr(all[i].shape, "MOV R") &&
            strtoull(number + 2, NULL, 16) == all[call + 1].offset) {
            all[i].target = all[call + 1].offset;
            cut_shape(parser, &all[i], number, strlen(number));
            return;
        }
    }
}

static void mask_addresses(struct parser *parser, size_t index) {
    struct gt_instruction *instruction = &parser->function->instructions[index];
    if (strstr(instruction->text, label_prefix)) {
        resolve_labels(parser, instruction);
    }
    /* The compiler's own subroutines are numbered through the cubin, as labels are. */
    const char *at = strstr(instruction->shape, "$__internal_");
    if (at) {
        at += strlen("$__internal_");
        cut_shape(parser, instruction, at, strspn(at, "0123456789"));
    }
    /* The kernel's own name is an address too, and may change from build to build. */
    const char *own = parser->function->name;
    if (*own && (at = strstr(instruction->shape, "(")) && (at = strstr(at, own))) {
        cut_shape(parser, instruction, at, strlen(own));
    }
    /* An indirect branch subtracts its own address. */
    if (strstr(instruction->shape, "BRX") && (at = strstr(instruction->shape, " -0x"))) {
        cut_shape(parser, instruction, at, 1 + strcspn(at + 1, " "));
    }
    if (strstr(instruction->text, "CALL.") && index + 1 < parser->function->count) {
        mask_return_address(parser, index);
    }
}

static void end_section(struct parser *parser) {
    struct gt_function_listing *function = parser->function;
    for (size_t i = 0; function && i < function->count; i++) {
        mask_addresses(parser, i);
        function->padding =
            strcmp(function->instructions[i].text, "NOP") == 0 ? function->padding + 1 : 0;
    }
    gt_idmap_clear(&parser->labels, free);
    parser->function = NULL;
    parser->subroutine = NULL;
    parser->source = NULL;
    parser->frame_count = 0;
}

static void begin_section(struct parser *parser, char *name) {
    end_section(parser);
    name += strspn(name, " \t");
    name[strcspn(name, ",")] = '\0';
    const struct gt_code_range *range = gt_code_range_at(parser->job, name, 0);
    parser->function = range ? &parser->job->listing->functions[range->function] : NULL;
}

/* Takes a comment such as: File "a.h", line 2 inlined at "b.cu", line 5. */
static void take_source(struct parser *parser, char *file) {
    static const char middle[] = "\", line ";
    bool repeats = parser->expects_caller && parser->frame_count;
    parser->frame_count = repeats ? parser->frame_count - 1 : 0;
    size_t before = parser->frame_count;
    for (char *end; file && (end = strstr(file, middle)) && parser->frame_count < MOST_INLINED;) {
        *end = '\0';
        parser->frames[parser->frame_count++] = (struct gt_source_line){
            .file = gt_asm_listing_text(parser->job->listing, file),
            .line = (unsigned)strtoul(end + strlen(middle), &end, 10),
        };
        file = after(end, " inlined at \"");
    }
    parser->expects_caller = parser->frame_count > before + 1;
}

static const struct gt_source_line *current_source(struct parser *parser) {
    parser->source = parser->frame_count ? NULL : parser->source;
    while (parser->frame_count) {
        struct gt_source_line frame = parser->frames[--parser->frame_count];
        frame.inlined_at = parser->source;
        frame.function = frame.inlined_at
                             ? gt_inlined_name_at(&parser->inlined_names, frame.file, frame.line)
                             : "";
        parser->source = gt_asm_listing_line(parser->job->listing, frame);
    }
    return parser->source;
}

static void take_instruction(struct parser *parser, const char *digits) {
    char *text = NULL;
    uint64_t offset = strtoull(digits, &text, 16);
    if (!(text = after(text, "*/"))) {
        return;
    }
    char *semicolon = strrchr(text, ';');
    if (semicolon) {
        *semicolon = ' ';
    }
    struct gt_instruction *instruction =
        gt_asm_listing_add(parser->job->listing, parser->function, offset, text);
    instruction->source = current_source(parser);
    instruction->subroutine = parser->subroutine;
}

static void take_label(struct parser *parser, const char *label) {
    if (after(label, label_prefix)) {
        size_t *index = gt_item_for(&parser->labels, parse_label(label, NULL), sizeof *index);
        *index = parser->function->count;
    } else if (parser->function->count) {
        /* The compiler's own subroutines have no lines, and must not inherit the kernel's last. */
        parser->subroutine = gt_asm_listing_text(parser->job->listing, label);
        parser->source = NULL;
    }
}

static void take_line(void *user, char *line) {
    struct parser *parser = user;
    char *text = line + strspn(line, " \t");
    size_t size = strlen(text);
    if (after(text, ".section\t") || after(text, ".section ")) {
        begin_section(parser, text + strlen(".section"));
    } else if (!parser->function) {
        return;
    } else if (after(text, "/*")) {
        take_instruction(parser, text + 2);
    } else if (after(text, "//## File \"")) {
        take_source(parser, strchr(text, '"') + 1);
    } else if (text == line && size && text[size - 1] == ':') {
        text[size - 1] = '\0';
        take_label(parser, text);
    }
}

bool gt_run_nvdisasm(const struct gt_disassembly_job *job, struct gt_error *error) {
    struct gt_builder symbols = {0};
    for (size_t i = 0; i < job->range_count; i++) {
        gt_builder_printf(&symbols, "%s%zu",
                          i ? "," : "--cuda-function-index=", job->ranges[i].symbol);
    }
    const char *words[] = {job->program,
                           "--print-code",
                           "--no-vliw",
                           "--print-line-info-inline",
                           GT_FIRST_INPUT,
                           symbols.size <= GT_MOST_SELECTION_BYTES ? symbols.data : NULL,
                           NULL};
    struct parser parser = {.job = job};
    if (job->has_lines) {
        gt_inlined_names_read(&parser.inlined_names, job->fd);
    }
    struct gt_program_run run = {.words = words,
                                 .inputs = {job->fd},
                                 .input_count = 1,
                                 .take_line = take_line,
                                 .user = &parser};
    bool ok = gt_run_program(&run, error);
    end_section(&parser);
    gt_inlined_names_free(&parser.inlined_names);
    gt_builder_free(&parser.text);
    gt_builder_free(&parser.shape);
    gt_builder_free(&symbols);
    return ok;
}
