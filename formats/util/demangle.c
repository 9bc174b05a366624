#include "formats/util/demangle.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* This libiberty function is declared here because GCC installs the library without its header, for
 * example in a conda environment. */
int cplus_demangle_v3_callback(const char *name, int options,
                               void (*collect)(const char *piece, size_t size, void *user),
                               void *user);

enum {
    DMGL_PARAMS = 1 << 0,
    DMGL_ANSI = 1 << 1,
    DMGL_NO_RECURSE_LIMIT = 1 << 18,
};

enum {
    /* The longest name that is demangled. A limit is needed because the demangler's stack use grows
     * with the length of the name. libiberty's own limit of 1,024 characters is too low for real
     * kernels, so DMGL_NO_RECURSE_LIMIT turns it off. */
    MAX_MANGLED_BYTES = 8 << 10,
    /* The longest result that is accepted. Each back-reference in a mangled name can double the
     * size of the result. */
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
static const char *without_static_prefix(const char *name) {
    static const char prefix[] = "__nv_static_";
    char *rest = NULL;
    if (strncmp(name, prefix, strlen(prefix)) != 0) {
        return name;
    }
    unsigned long length = strtoul(name + strlen(prefix), &rest, 10);
    bool fits = *rest == '_' && length < strlen(rest + 1) && rest[length + 1] == '_';
    return fits && is_mangled(rest + length + 2) ? rest + length + 2 : name;
}

/* Appends a piece of the demangler's output. Leaving the demangler by longjmp leaks nothing,
 * because its callback form allocates no heap memory. */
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

static bool try_demangle(struct output *output, const char *name, int options) {
    if (setjmp(output->too_long)) {
        return false;
    }
    return cplus_demangle_v3_callback(name, options, collect, output) != 0;
}

static char *demangle(const char *name, int options, const char *fallback) {
    struct output output = {0};
    if (is_mangled(name) && try_demangle(&output, name, options) &&
        output.size <= MAX_DEMANGLED_BYTES) {
        return output.text;
    }
    free(output.text);
    return strdup(fallback);
}

char *gt_try_demangle_full(const char *name) {
    return demangle(without_static_prefix(name), OPTIONS, name);
}

static bool is_in_word(char letter) {
    return letter == '_' || letter == '$' || (letter >= '0' && letter <= '9') ||
           ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') || (unsigned char)letter >= 0x80;
}

/* Takes a pointer to the '<' of a template argument list, and returns a pointer past the matching
 * '>', or NULL if there is none. Text in parentheses is ignored: the demangler puts parentheses
 * around an expression's operands, and around any comparison that uses '>'. */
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

/* Cuts the template arguments and ABI tags out of `text`, and returns a pointer to its last
 * component. Returns NULL if that is not a plain identifier, as for an operator. */
static char *unqualified_name(char *text) {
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
    char *scoped = demangle(without_static_prefix(name), OPTIONS & ~DMGL_PARAMS, "");
    const char *own = scoped ? unqualified_name(scoped) : NULL;
    char *base = own ? strdup(own) : gt_try_demangle_full(name);
    free(scoped);
    return base;
}

/* Only the unqualified name is tested, because a program's own kernel may have one of NCCL's types
 * among its parameters. */
bool gt_is_collective(const char *kernel) {
    char *base = strstr(kernel, "ccl") ? gt_try_demangle_base(kernel) : NULL;
    bool found = base && strstr(base, "Kernel") &&
                 (strncmp(base, "nccl", 4) == 0 || strncmp(base, "rccl", 4) == 0 ||
                  strncmp(base, "msccl", 5) == 0);
    free(base);
    return found;
}
