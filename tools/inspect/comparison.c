#include "tools/inspect/comparison.h"

#include <stdlib.h>

#include "tools/base/demangle.h"
#include "tools/inspect/print_diff.h"

enum {
    SPILL_MEMORY_BYTES = 16 << 20
};

struct gt_compared_code {
    struct gt_code code; /* has only the wanted kernels, and its bytes only while it is listed */
    uint64_t spilled_at;
    size_t side;
};

struct member {
    size_t code, kernel;
};

/* The kernels of one name. A side has several if several source files use one template. */
struct gt_namesakes {
    struct member *members[2];
    size_t counts[2], capacities[2];
};

struct pair {
    struct member members[2];
};

static void add_member(struct gt_comparison *self, size_t side, const char *key,
                       struct member member) {
    size_t index = gt_names_add(&self->keys, key)->index;
    self->namesakes =
        gt_reserve(self->namesakes, &self->namesake_capacity, index + 1, sizeof *self->namesakes);
    struct gt_namesakes *namesakes = &self->namesakes[index];
    namesakes->members[side] = gt_reserve(namesakes->members[side], &namesakes->capacities[side],
                                          namesakes->counts[side] + 1, sizeof member);
    namesakes->members[side][namesakes->counts[side]++] = member;
}

void gt_comparison_add(struct gt_comparison *comparison, size_t side, const struct gt_code *code,
                       const struct gt_code_kernel *const *kernels, size_t count) {
    comparison->codes = gt_reserve(comparison->codes, &comparison->code_capacity,
                                   comparison->code_count + 1, sizeof *comparison->codes);
    struct gt_compared_code *kept = &comparison->codes[comparison->code_count];
    comparison->spill.memory_bytes = SPILL_MEMORY_BYTES;
    *kept = (struct gt_compared_code){
        *code, gt_spill_append(&comparison->spill, code->bytes.data, code->bytes.size), side};
    kept->code.source = gt_names_add(&comparison->sources, code->source)->text;
    kept->code.bytes.data = NULL;
    kept->code.kernels = gt_alloc(count * sizeof *code->kernels);
    kept->code.kernel_count = kept->code.kernel_capacity = count;
    for (size_t i = 0; i < count; i++) {
        const char *name = kernels[i]->name;
        kept->code.kernels[i] = *kernels[i];
        kept->code.kernels[i].name = gt_copy_text(name, strlen(name));
    }
    comparison->code_count++;
}

/* Two files that have one architecture each are compared even if those differ. */
static bool needs_same_arch(const struct gt_comparison *self) {
    const char *archs[2] = {NULL, NULL};
    for (size_t i = 0; self->compares_files && i < self->code_count; i++) {
        const struct gt_compared_code *kept = &self->codes[i];
        if (archs[kept->side] && strcmp(archs[kept->side], kept->code.arch) != 0) {
            return true;
        }
        archs[kept->side] = kept->code.arch;
    }
    return false;
}

/* The key is the demangled name, because the mangled name of an anonymous namespace changes from
 * build to build. */
static void find_namesakes(struct gt_comparison *self) {
    struct gt_builder key = {0};
    bool by_arch = needs_same_arch(self);
    for (size_t i = 0; i < self->code_count; i++) {
        const struct gt_code *code = &self->codes[i].code;
        for (size_t kernel = 0; kernel < code->kernel_count; kernel++) {
            char *name = gt_demangle_full(code->kernels[kernel].name);
            gt_builder_clear(&key);
            gt_builder_printf(&key, "%s %s", by_arch ? code->arch : "", name);
            free(name);
            add_member(self, self->codes[i].side, gt_builder_text(&key),
                       (struct member){i, kernel});
        }
    }
    gt_builder_free(&key);
}

static int order_of(size_t a, size_t b) {
    return (a > b) - (a < b);
}

static int by_codes(const void *first, const void *second) {
    const struct member *a = ((const struct pair *)first)->members;
    const struct member *b = ((const struct pair *)second)->members;
    int order = order_of(a[0].code, b[0].code);
    order = order ? order : order_of(a[1].code, b[1].code);
    return order ? order : order_of(a[0].kernel, b[0].kernel);
}

/* Pairs namesakes in their order. If one side has more, the other's last stands in for the rest. */
static struct pair *make_pairs(const struct gt_comparison *self, size_t *count) {
    size_t capacity = 0;
    struct pair *pairs = gt_reserve(NULL, &capacity, 1, sizeof *pairs);
    for (size_t key = 0; key < self->keys.count; key++) {
        const struct gt_namesakes *namesakes = &self->namesakes[key];
        const size_t *counts = namesakes->counts;
        for (size_t i = 0; counts[0] && counts[1] && (i < counts[0] || i < counts[1]); i++) {
            pairs = gt_reserve(pairs, &capacity, *count + 1, sizeof *pairs);
            for (size_t side = 0; side < 2; side++) {
                pairs[*count].members[side] =
                    namesakes->members[side][i < counts[side] ? i : counts[side] - 1];
            }
            ++*count;
        }
    }
    qsort(pairs, *count, sizeof *pairs, by_codes);
    return pairs;
}

/* The caller frees the result's name. */
static struct gt_inspected inspected_of(const struct gt_comparison *self, struct member member) {
    const struct gt_code *code = &self->codes[member.code].code;
    const struct gt_code_kernel *kernel = &code->kernels[member.kernel];
    return (struct gt_inspected){code, kernel, gt_demangle_full(kernel->name),
                                 gt_fit_of(code, kernel, self->block)};
}

static void separate(struct gt_comparison *self) {
    fputs(!self->table && self->shown++ ? "\n" : "", self->assembly->file);
}

/* Lists one side of `pairs`, and sets `functions` to the place of each in the listing. */
static bool list_side(struct gt_comparison *self, const struct pair *pairs, size_t count,
                      size_t side, struct gt_asm_listing *listing, size_t *functions) {
    struct gt_compared_code *kept = &self->codes[pairs->members[side].code];
    struct gt_code *code = &kept->code;
    const struct gt_code_kernel **kernels = (void *)gt_alloc(count * sizeof(void *));
    struct gt_names names = {0};
    for (size_t i = 0; i < count; i++) {
        const struct gt_code_kernel *kernel = &code->kernels[pairs[i].members[side].kernel];
        functions[i] = gt_names_add(&names, kernel->name)->index;
        kernels[functions[i]] = kernel;
    }
    code->bytes.data = gt_alloc(code->bytes.size + 1);
    bool ok = gt_spill_read(&self->spill, kept->spilled_at, code->bytes.data, code->bytes.size);
    if (ok) {
        gt_assembly_list(self->assembly, code, kernels, names.count, listing);
    }
    free(code->bytes.data);
    code->bytes.data = NULL;
    free((void *)kernels);
    gt_names_free(&names);
    return ok;
}

/* Compares pairs that all come from the same two code objects. */
static void compare(struct gt_comparison *self, const struct pair *pairs, size_t count) {
    struct gt_asm_listing listings[2] = {{0}};
    size_t *places = gt_alloc(2 * count * sizeof *places);
    bool ok = list_side(self, pairs, count, 0, &listings[0], places) &&
              list_side(self, pairs, count, 1, &listings[1], places + count);
    for (size_t i = 0; ok && i < count; i++) {
        struct gt_inspected sides[2];
        const struct gt_function_listing *functions[2];
        bool is_listed = true;
        for (size_t side = 0; side < 2; side++) {
            sides[side] = inspected_of(self, pairs[i].members[side]);
            functions[side] = &listings[side].functions[places[side * count + i]];
            is_listed &= functions[side]->count || sides[side].code->kind == GT_CODE_PTX;
        }
        struct gt_difference difference = {0};
        struct gt_error error;
        if (is_listed && gt_difference_find(functions, &difference, &error)) {
            separate(self);
            gt_print_difference(
                &(struct gt_asm_printer){.assembly = self->assembly, .table = self->table}, sides,
                functions, &difference);
        } else if (is_listed) {
            gt_assembly_fail(self->assembly, sides[0].code, error.message);
        }
        gt_difference_free(&difference);
        free((void *)sides[0].name);
        free((void *)sides[1].name);
    }
    gt_asm_listing_free(&listings[0]);
    gt_asm_listing_free(&listings[1]);
    free(places);
}

static void compare_all(struct gt_comparison *self) {
    size_t count = 0;
    struct pair *pairs = make_pairs(self, &count);
    for (size_t first = 0, end = 0; first < count && !ferror(self->assembly->file); first = end) {
        while (end < count && pairs[end].members[0].code == pairs[first].members[0].code &&
               pairs[end].members[1].code == pairs[first].members[1].code) {
            end++;
        }
        compare(self, pairs + first, end - first);
    }
    free(pairs);
}

static void print_unpaired(struct gt_comparison *self) {
    for (size_t key = 0; key < self->keys.count; key++) {
        const struct gt_namesakes *namesakes = &self->namesakes[key];
        size_t side = !namesakes->counts[0];
        for (size_t i = 0; !namesakes->counts[!side] && i < namesakes->counts[side]; i++) {
            struct gt_inspected inspected = inspected_of(self, namesakes->members[side][i]);
            separate(self);
            gt_print_unpaired(self->assembly->file, self->table, &inspected);
            free((void *)inspected.name);
        }
    }
}

bool gt_comparison_finish(struct gt_comparison *comparison, struct gt_error *error) {
    bool has_side[2] = {false, false};
    for (size_t i = 0; i < comparison->code_count; i++) {
        has_side[comparison->codes[i].side] = true;
    }
    bool ok = has_side[0] == has_side[1] ||
              gt_fail(error, GT_ERROR_FILE, "found kernels to compare for %s, but none for %s",
                      comparison->side_names[has_side[1]], comparison->side_names[has_side[0]]);
    if (ok) {
        find_namesakes(comparison);
        compare_all(comparison);
        print_unpaired(comparison);
        ok = gt_spill_check(&comparison->spill, error);
    }
    for (size_t i = 0; i < comparison->code_count; i++) {
        gt_code_free(&comparison->codes[i].code);
    }
    for (size_t i = 0; i < comparison->keys.count; i++) {
        free(comparison->namesakes[i].members[0]);
        free(comparison->namesakes[i].members[1]);
    }
    free(comparison->codes);
    free(comparison->namesakes);
    gt_names_free(&comparison->keys);
    gt_names_free(&comparison->sources);
    gt_spill_free(&comparison->spill);
    return ok;
}
