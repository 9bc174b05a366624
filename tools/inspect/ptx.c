/* Reads the names of the kernels in PTX. PTX holds none of their resource figures, because ptxas or
 * the driver assigns resources later. */
#include <ctype.h>
#include <stdio.h>

#include "tools/inspect/readers.h"

struct token {
    const char *text;
    size_t size; /* 0 at the end of the input */
};

struct lexer {
    const char *at, *end;
};

static struct lexer lexer_of(struct gt_bytes bytes) {
    const char *text = (const char *)bytes.data;
    return (struct lexer){text, text + strnlen(text, bytes.size)};
}

static bool continues_with(const struct lexer *lexer, const char *two) {
    return lexer->end - lexer->at >= 2 && lexer->at[0] == two[0] && lexer->at[1] == two[1];
}

static void skip_past(struct lexer *lexer, const char *closing) {
    const char *found =
        memmem(lexer->at, (size_t)(lexer->end - lexer->at), closing, strlen(closing));
    lexer->at = found ? found + strlen(closing) : lexer->end;
}

static void skip_blanks(struct lexer *lexer) {
    while (lexer->at < lexer->end) {
        if (continues_with(lexer, "//") || continues_with(lexer, "/*")) {
            lexer->at += 2;
            skip_past(lexer, lexer->at[-1] == '/' ? "\n" : "*/");
        } else if (*lexer->at == '#') {
            skip_past(lexer, "\n");
        } else if (isspace((unsigned char)*lexer->at)) {
            lexer->at++;
        } else {
            break;
        }
    }
}

static bool is_in_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || byte == '%';
}

static struct token next_token(struct lexer *lexer) {
    skip_blanks(lexer);
    const char *start = lexer->at;
    if (start == lexer->end) {
        return (struct token){start, 0};
    }
    lexer->at++;
    if (*start == '"') {
        skip_past(lexer, "\"");
    } else if (*start == '.' || is_in_word(*start)) {
        while (lexer->at < lexer->end && is_in_word(*lexer->at)) {
            lexer->at++;
        }
    }
    return (struct token){start, (size_t)(lexer->at - start)};
}

static bool token_is(struct token token, const char *text) {
    return token.size == strlen(text) && memcmp(token.text, text, token.size) == 0;
}

bool gt_is_ptx(struct gt_bytes head) {
    struct lexer lexer = lexer_of(head);
    return token_is(next_token(&lexer), ".version");
}

static void take_target(struct gt_code *code, struct token target) {
    if (!*code->arch && target.size > 3 && target.size < 16 && memcmp(target.text, "sm_", 3) == 0) {
        snprintf(code->arch, sizeof code->arch, "compute_%.*s", (int)target.size - 3,
                 target.text + 3);
    }
}

bool gt_ptx_read(struct gt_code *code, struct gt_error *error) {
    struct lexer lexer = lexer_of(code->bytes);
    /* The kernel name that followed .entry; cleared when the kernel's body or a semicolon is
     * reached. */
    struct token entry = {0};
    struct gt_code_kernel *open = NULL; /* the kernel whose body is being read */
    size_t depth = 0;
    code->bytes.size = (size_t)(lexer.end - lexer.at); /* drop the zeros that a fat binary adds */
    for (struct token token; (token = next_token(&lexer)).size;) {
        size_t at = (size_t)(token.text - (const char *)code->bytes.data);
        if (*token.text == '{') {
            if (entry.size) {
                open = gt_code_add_kernel(code, entry.text, entry.size);
                open->body_start = at + 1;
            }
            entry.size = 0;
            depth++;
        } else if (*token.text == '}') {
            depth -= depth > 0;
            if (open && !depth) {
                open->body_size = at - open->body_start;
                open = NULL;
            }
        } else if (depth) {
            continue;
        } else if (*token.text == ';') {
            entry.size = 0;
        } else if (token_is(token, ".pragma")) {
            while ((token = next_token(&lexer)).size && *token.text != ';') {
            }
        } else if (token_is(token, ".entry")) {
            entry = next_token(&lexer);
        } else if (token_is(token, ".target")) {
            take_target(code, next_token(&lexer));
        }
    }
    if (depth || entry.size) {
        return gt_fail(error, GT_ERROR_FILE, "its PTX ends in the middle of a function");
    }
    return *code->arch || gt_fail(error, GT_ERROR_FILE, "its PTX has no .target");
}
