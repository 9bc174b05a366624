#include "preload/torch/node_kinds.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/util/demangle.h"
#include "formats/util/idmap.h"
#include "preload/base/readable.h"
#include "preload/python/definitions.h"
#include "preload/python/interpreter.h"

#define PYTHON_SUFFIX "Backward"

/* For functions that search memory which other code owns, and may be changing. */
#define SEARCHES __attribute__((no_sanitize("address", "thread")))

enum {
    /* The table's values are these flags, with the name's id above them. */
    KNOWN = 1,
    IN_PYTHON = 2,
    ACCUMULATES = 4,
    FLAG_BITS = 3,

    SEARCHED_WORDS = 128, /* more than a node or its Python object has */
    CHECKED_NODES = 8,
    MOST_SEARCHES = 64,
};

static struct {
    struct gt_lock lock;
    struct gt_idmap types; /* by the address of the table of virtual functions */
    /* Which word of a PyNode points to its Python object, and which word of that points back. They
     * differ between versions, so they are searched for. */
    size_t object_word, node_word;
    unsigned searches, checked_nodes;
} known;

SEARCHES static const void *word_at(const void *object, ptrdiff_t index, bool probes) {
    const void *const *word = (const void *)((uintptr_t)object + (uintptr_t)index * sizeof *word);
    bool is_readable =
        word &&
        (!probes || ((uintptr_t)word % sizeof *word == 0 && gt_is_readable(word, sizeof *word)));
    return is_readable ? *word : NULL;
}

/* Copies a string that may be unreadable. Returns its length, or 0. */
SEARCHES static size_t copy_name(const char *text, bool probes, char name[GT_OPERATOR_NAME_BYTES]) {
    size_t length = 0;
    for (; length < GT_OPERATOR_NAME_BYTES - 1; length++) {
        if (probes && (!length || (uintptr_t)(text + length) % sizeof(void *) == 0) &&
            !gt_is_readable(text + length, 1)) {
            length = 0;
            break;
        }
        if (!(name[length] = text[length])) {
            break;
        }
    }
    name[length] = '\0';
    return length;
}

static const char *without(const char *prefix, const char *name) {
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : name;
}

/* The word before the virtual functions points to the std::type_info, whose second word is the
 * mangled name. That begins with an asterisk if the type is local to its file. */
static uintptr_t describe_type(const void *virtual_functions) {
    char type[GT_OPERATOR_NAME_BYTES];
    char mangled[GT_OPERATOR_NAME_BYTES + sizeof "_Z"];
    if (!copy_name(word_at(word_at(virtual_functions, -1, true), 1, true), true, type)) {
        return KNOWN;
    }
    snprintf(mangled, sizeof mangled, "_Z%s", without("*", type));
    char *full = gt_try_demangle_full(mangled);
    if (!full) {
        return KNOWN;
    }
    const char *name = without("generated::", without("torch::autograd::", full));
    uintptr_t kind = KNOWN | (strcmp(name, "PyNode") == 0 ? IN_PYTHON : 0) |
                     (strcmp(name, "AccumulateGrad") == 0 ? ACCUMULATES : 0) |
                     gt_operator_id(name) << FLAG_BITS;
    free(full);
    return kind;
}

/* Reads the name of the object's class, and returns whether it is one that autograd made. tp_name
 * follows ob_size. */
static bool read_class_name(const struct gt_python *python, const void *object, bool probes,
                            char name[GT_OPERATOR_NAME_BYTES]) {
    const void *type = word_at(object, python->layout.object_type / 8, probes);
    size_t length =
        copy_name(word_at(type, python->layout.object_size / 8 + 1, probes), probes, name);
    return length >= strlen(PYTHON_SUFFIX) &&
           strcmp(name + length - strlen(PYTHON_SUFFIX), PYTHON_SUFFIX) == 0;
}

static bool search_for_object(const struct gt_python *python, const void *node,
                              char name[GT_OPERATOR_NAME_BYTES]) {
    known.checked_nodes = 0;
    for (known.object_word = 1; known.object_word < SEARCHED_WORDS; known.object_word++) {
        const void *object = word_at(node, (ptrdiff_t)known.object_word, true);
        if (!read_class_name(python, object, true, name)) {
            continue;
        }
        for (known.node_word = 0; known.node_word < SEARCHED_WORDS; known.node_word++) {
            if (word_at(object, (ptrdiff_t)known.node_word, true) == node) {
                known.checked_nodes = 1;
                return true;
            }
        }
    }
    return false;
}

/* Addresses are probed until the two words have been right for several nodes. Needs the lock. */
static bool read_python_name(const struct gt_python *python, const void *node,
                             char name[GT_OPERATOR_NAME_BYTES]) {
    if (known.checked_nodes) {
        bool probes = known.checked_nodes < CHECKED_NODES;
        const void *object = word_at(node, (ptrdiff_t)known.object_word, probes);
        if (object && word_at(object, (ptrdiff_t)known.node_word, probes) == node) {
            known.checked_nodes += probes;
            return read_class_name(python, object, probes, name);
        }
    }
    if (known.searches == MOST_SEARCHES) {
        return false;
    }
    known.searches++;
    return search_for_object(python, node, name);
}

static uint64_t python_name_id(const void *node) {
    const struct gt_python *python = gt_python_search.usable;
    char name[GT_OPERATOR_NAME_BYTES];
    gt_lock(&known.lock);
    bool is_named = python && read_python_name(python, node, name);
    gt_unlock(&known.lock);
    return is_named ? gt_operator_id(name) : 0;
}

struct gt_torch_node_kind gt_torch_node_kind(const void *node) {
    const void *virtual_functions = word_at(node, 0, false);
    gt_lock(&known.lock);
    uintptr_t kind = (uintptr_t)gt_idmap_get(&known.types, (uintptr_t)virtual_functions);
    gt_unlock(&known.lock);
    if (!kind) {
        kind = describe_type(virtual_functions);
        gt_lock(&known.lock);
        gt_idmap_put(&known.types, (uintptr_t)virtual_functions, (void *)kind);
        gt_unlock(&known.lock);
    }
    uint64_t id = kind & IN_PYTHON ? python_name_id(node) : 0;
    return (struct gt_torch_node_kind){id ? id : kind >> FLAG_BITS, kind & ACCUMULATES};
}

void gt_torch_node_kinds_reset_after_fork(void) {
    known = (__typeof__(known)){0};
}
