#include "formats/util/demangle.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* libiberty's. GCC installs that library without its header, as in a conda environment. */
int cplus_demangle_v3_callback(const char *name, int options,
                               void (*collect)(const char *piece, size_t size, void *user),
                               void *user);

enum {
    DMGL_PARAMS = 1 << 0,
    DMGL_ANSI = 1 << 1,
    DMGL_NO_RECURSE_LIMIT = 1 << 18,
};

enum {
    /* libiberty's own limit refuses every name past 1,024 characters, and real kernels have longer
     * ones. Its stack use grows with the length, so this limit takes the other's place. */
    MAX_MANGLED_BYTES = 8 << 10,
    /* Each back-reference can double the output. */
    MAX_DEMANGLED_BYTES = 256 << 10,
    OPTIONS = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
};

struct output {
    char *text;
    size_t size, capacity;
    jmp_buf too_long;
};

static bool is_mangled(const char *name) {
    return strncmp(name, "_Z", 2) == 0 && strlen(name) <= MAX_MANGLED_BYTES;
}

/* With separate compilation, nvcc puts __nv_static_LENGTH_FILE_ before a static kernel's name. */
static const char *without_file(const char *name) {
    static const char prefix[] = "__nv_static_";
    char *rest = NULL;
    if (strncmp(name, prefix, strlen(prefix)) != 0) {
        return name;
    }
    unsigned long length = strtoul(name + strlen(prefix), &rest, 10);
    bool fits = *rest == '_' && length < strlen(rest + 1) && rest[length + 1] == '_';
    return fits && is_mangled(rest + length + 2) ? rest + length + 2 : name;
}

/* The callback form of cplus_demangle_v3 allocates nothing, so it can be left by a jump. */
static void collect(const char *piece, size_t size, void *user) {
    struct output *output = user;
    size_t needed = output->size + size + 1;
    if (needed > output->capacity) {
        char *larger = needed <= MAX_DEMANGLED_BYTES ? realloc(output->text, 2 * needed) : NULL;
        if (!larger) {
            longjmp(output->too_long, 1);
        }
        output->text = larger;
        output->capacity = 2 * needed;
    }
    *(char *)mempcpy(output->text + output->size, piece, size) = '\0';
    output->size += size;
}

static bool fill(struct output *output, const char *name, int options) {
    if (setjmp(output->too_long)) {
        return false;
    }
    return cplus_demangle_v3_callback(name, options, collect, output) != 0;
}

static char *demangle(const char *name, int options, const char *otherwise) {
    struct output output = {0};
    if (is_mangled(name) && fill(&output, name, options) && output.size <= MAX_DEMANGLED_BYTES) {
        return output.text;
    }
    free(output.text);
    return strdup(otherwise);
}

char *gt_try_demangle_full(const char *name) {
    return demangle(without_file(name), OPTIONS, name);
}

static bool is_in_word(char letter) {
    return letter == '_' || letter == '$' || (letter >= '0' && letter <= '9') ||
           ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') || (unsigned char)letter >= 0x80;
}

/* From a list's '<' to past its '>', or NULL. In an expression, operands and any comparison with
 * '>' are in parentheses. */
static const char *past_template_arguments(const char *at) {
    for (size_t lists = 0, parentheses = 0; *at; at++) {
        parentheses += *at == '(';
        parentheses -= *at == ')' && parentheses;
        if (!parentheses && *at == '<' && (!lists || is_in_word(at[-1]) || at[-1] == ']')) {
            lists++;
        } else if (!parentheses && *at == '>' && !--lists) {
            return at + 1;
        }
    }
    return NULL;
}

static void drop_template_arguments(char *text) {
    const char *in = text;
    for (const char *next; *in && (next = *in == '<' ? past_template_arguments(in) : in + 1);
         in = next) {
        if (*in != '<') {
            *text++ = *in;
        }
    }
    memmove(text, in, strlen(in) + 1);
}

char *gt_try_demangle_scoped(const char *name) {
    char *own = strndup(name, strcspn(name, ".@"));
    char *text = own ? demangle(own, OPTIONS & ~DMGL_PARAMS, *own ? own : name) : NULL;
    free(own);
    if (text && !strstr(text, "operator<") && !strstr(text, "operator>") &&
        !strstr(text, "operator->")) {
        drop_template_arguments(text);
    }
    return text;
}

/* Returns NULL where there is no plain name, as for an operator. */
static char *own_name(char *text) {
    drop_template_arguments(text);
    char *end = text + strlen(text);
    while (end > text && end[-1] == ']') {
        char *tag = memrchr(text, '[', (size_t)(end - text));
        if (!tag || strncmp(tag, "[abi:", strlen("[abi:")) != 0) {
            return NULL;
        }
        *(end = tag) = '\0';
    }
    char *start = end;
    while (start > text && is_in_word(start[-1])) {
        start--;
    }
    return start < end && (start == text || start[-1] == ':') ? start : NULL;
}

char *gt_try_demangle_base(const char *name) {
    char *scoped = demangle(without_file(name), OPTIONS & ~DMGL_PARAMS, "");
    const char *own = scoped ? own_name(scoped) : NULL;
    char *base = own ? strdup(own) : gt_try_demangle_full(name);
    free(scoped);
    return base;
}

/* By its own name, since other kernels have those libraries' types among their parameters. */
bool gt_is_collective(const char *kernel) {
    char *base = strstr(kernel, "ccl") ? gt_try_demangle_base(kernel) : NULL;
    bool found = base && strstr(base, "Kernel") &&
                 (strncmp(base, "nccl", 4) == 0 || strncmp(base, "rccl", 4) == 0 ||
                  strncmp(base, "msccl", 5) == 0);
    free(base);
    return found;
}
