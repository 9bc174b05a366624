#include "preload/torch/operator_symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "preload/base/loader.h"
#include "preload/base/stub.h"
#include "preload/python/definitions.h"

#define SYMBOL_PREFIX "_ZN2at4_ops"
#define NAMESPACE "aten::"

enum {
    SCHEMA_SLOTS = 8192, /* PyTorch has about 3,200 overloads, and a program uses few of them */
    SCHEMA_PROBES = 32,
    LENGTH_MASK = GT_OPERATOR_NAME_BYTES - 1,
};

/* The NAME in a symbol joins an operator's name and its overload's with an underscore, and either
 * may contain others: add__Tensor is aten::add_, and sum_dim_IntList is aten::sum. But each of the
 * functions begins its first call by looking its schema up, with the two names apart.
 *
 * An entry here is the hash of a NAME, with the length of the operator's part in its low bits. */
static _Atomic uint64_t schemas[SCHEMA_SLOTS];

static uint64_t schema_key(const char *joined, size_t size) {
    return gt_hash_memory(joined, size) & ~(uint64_t)LENGTH_MASK;
}

static _Atomic uint64_t *schema_slot(uint64_t key, unsigned probe) {
    return &schemas[((key >> 32) + probe) % SCHEMA_SLOTS];
}

static void note_schema(const char *name, const char *overload) {
    char joined[GT_OPERATOR_NAME_BYTES];
    size_t length = strlen(name);
    size_t size = length + 1 + strlen(overload);
    if (!*overload || size >= sizeof joined) {
        return;
    }
    stpcpy(stpcpy(stpcpy(joined, name), "_"), overload);
    uint64_t key = schema_key(joined, size);
    for (unsigned probe = 0; probe < SCHEMA_PROBES; probe++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(schema_slot(key, probe), &found, key | length) ||
            found == (key | length)) {
            return;
        }
    }
}

static size_t length_without_overload(const char *joined, size_t size) {
    uint64_t key = schema_key(joined, size);
    for (unsigned probe = 0; probe < SCHEMA_PROBES; probe++) {
        uint64_t entry = *schema_slot(key, probe);
        if ((entry ^ key) <= LENGTH_MASK) {
            return entry & LENGTH_MASK;
        }
    }
    return size;
}

/* Stands in for Dispatcher::findSchemaOrThrow(name, overload). The two come after `this` and, on
 * x86-64, after the address of the result, if this version of PyTorch returns that in memory. */
static struct gt_decision on_find_schema(const struct gt_stub *stub, void *const *arguments,
                                         const void *caller) {
    (void)stub, (void)caller;
    for (int i = 1; i <= 2; i++) {
        if (strncmp(arguments[i], NAMESPACE, strlen(NAMESPACE)) == 0) {
            note_schema((const char *)arguments[i] + strlen(NAMESPACE), arguments[i + 1]);
            break;
        }
    }
    return (struct gt_decision){.jump_to = gt_torch_find_schema_hook.real};
}

__attribute__((used, visibility("hidden"))) struct gt_stub gt_torch_find_schema_stub = {
    .decide = on_find_schema};
extern char gt_torch_find_schema[] __attribute__((visibility("hidden")));

__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl gt_torch_find_schema\n"
        ".hidden gt_torch_find_schema\n"
        "gt_torch_find_schema:\n" GT_STUB_CODE("gt_torch_find_schema_stub") ".popsection\n");

struct gt_torch_hook gt_torch_find_schema_hook = {
    .symbol = "_ZN3c1010Dispatcher17findSchemaOrThrowEPKcS2_", .replacement = gt_torch_find_schema};

struct function {
    uintptr_t start;
    const char *name; /* the NAME, in the library's memory; read only while the function runs */
    uint32_t bytes, name_size;
};

struct functions {
    size_t count;
    struct function items[]; /* sorted by `start` */
};

/* Returns the NAME in the symbol of a `call` or a `redispatch`, or NULL for any other symbol. */
static const char *name_in(const char *symbol, uint32_t *size) {
    char *name;
    if (strncmp(symbol, SYMBOL_PREFIX, strlen(SYMBOL_PREFIX)) != 0) {
        return NULL;
    }
    *size = (uint32_t)strtoul(symbol + strlen(SYMBOL_PREFIX), &name, 10);
    const char *rest = name + strnlen(name, *size);
    return strncmp(rest, "4callE", strlen("4callE")) == 0 ||
                   strncmp(rest, "10redispatchE", strlen("10redispatchE")) == 0
               ? name
               : NULL;
}

/* Returns the number of the functions, and stores them in `items` unless that is NULL. */
static size_t list_functions(const struct dl_phdr_info *library, struct function *items) {
    const Elf64_Sym *symbols = gt_loader_table(library, DT_SYMTAB);
    const char *names = gt_loader_table(library, DT_STRTAB);
    size_t count = 0;
    for (size_t i = gt_loader_symbol_count(library); i-- > 0;) {
        struct function function = {.start = library->dlpi_addr + symbols[i].st_value,
                                    .bytes = (uint32_t)symbols[i].st_size};
        function.name = name_in(names + symbols[i].st_name, &function.name_size);
        if (function.name && symbols[i].st_shndx != SHN_UNDEF) {
            if (items) {
                items[count] = function;
            }
            count++;
        }
    }
    return count;
}

static int by_start(const void *a, const void *b) {
    uintptr_t first = ((const struct function *)a)->start;
    uintptr_t second = ((const struct function *)b)->start;
    return (first > second) - (first < second);
}

/* Returns NULL when out of memory. */
static struct functions *read_functions(void) {
    struct dl_phdr_info library;
    size_t count = gt_loader_describe(gt_torch_find_schema_hook.real, &library)
                       ? list_functions(&library, NULL)
                       : 0;
    struct functions *functions = malloc(sizeof *functions + count * sizeof *functions->items);
    if (functions) {
        functions->count = count ? list_functions(&library, functions->items) : 0;
        qsort(functions->items, count, sizeof *functions->items, by_start);
    }
    return functions;
}

static int compare_address(const void *address, const void *item) {
    const struct function *function = item;
    uintptr_t wanted = *(const uintptr_t *)address;
    return wanted < function->start ? -1 : wanted - function->start >= function->bytes;
}

uint64_t gt_torch_operator_at(uintptr_t address) {
    static _Atomic(struct functions *) known;
    if (!known) {
        struct functions *functions = read_functions();
        if (!atomic_compare_exchange_strong(&known, &(struct functions *){NULL}, functions)) {
            free(functions);
        }
    }
    const struct functions *functions = known;
    const struct function *function = functions
                                          ? bsearch(&address, functions->items, functions->count,
                                                    sizeof *function, compare_address)
                                          : NULL;
    if (!function) {
        return 0;
    }
    char name[GT_OPERATOR_NAME_BYTES];
    snprintf(name, sizeof name, NAMESPACE "%.*s",
             (int)length_without_overload(function->name, function->name_size), function->name);
    return gt_operator_id(name);
}
