#include "tools/analyze/finding.h"

#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/base/list.h"
#include "tools/base/numbers.h"

/* Every kind of finding. Their rules run in this order, so if two rules could blame the same idle
 * gap, the earlier rule gets it. Findings with equal gains are also printed in this order. */
#define FINDING_KINDS(X)       \
    X(gt_out_of_memory)        \
    X(gt_collective_mismatch)  \
    X(gt_straggler)            \
    X(gt_pageable_copy)        \
    X(gt_small_copies)         \
    X(gt_no_overlap)           \
    X(gt_round_trip)           \
    X(gt_sync_in_loop)         \
    X(gt_alloc_in_loop)        \
    X(gt_launch_bound)         \
    X(gt_gpu_idle)             \
    X(gt_out_of_memory_caught) \
    X(gt_api_error)            \
    X(gt_leak)                 \
    X(gt_low_occupancy)        \
    X(gt_small_grid)           \
    X(gt_local_memory)         \
    X(gt_bank_conflicts)

GT_DEFINE_LIST(struct gt_finding_kind, gt_finding_kinds, FINDING_KINDS);

_Static_assert(sizeof gt_finding_kinds / sizeof(void *) - 1 <= GT_MAX_FINDING_KINDS,
               "each has a bit");

static size_t index_of(const struct gt_finding_kind *kind) {
    size_t index = 0;
    while (gt_finding_kinds[index] != kind) {
        index++;
    }
    return index;
}

/* If `*text` starts with `prefix`, moves it past the prefix and returns true. */
static bool skip_prefix(const char **text, const char *prefix) {
    if (strncmp(*text, prefix, strlen(prefix)) != 0) {
        return false;
    }
    *text += strlen(prefix);
    return true;
}

char *gt_finding_kind_remedy(const struct gt_finding_kind *kind, enum gt_vendor vendor,
                             enum gt_framework framework) {
    const char *const own[GT_FRAMEWORK_COUNT] = {[GT_FRAMEWORK_PYTORCH] = kind->in_pytorch,
                                                 [GT_FRAMEWORK_JAX] = kind->in_jax,
                                                 [GT_FRAMEWORK_CUPY] = kind->in_cupy};
    const char *text = own[framework]                 ? own[framework]
                       : framework && kind->in_python ? kind->in_python
                                                      : kind->remedy;
    struct gt_builder out = {0};
    while (*text) {
        if (vendor == GT_VENDOR_HIP && skip_prefix(&text, " cudaMallocHost")) {
            gt_builder_put(&out, " hipHostMalloc");
        } else if (vendor == GT_VENDOR_HIP && skip_prefix(&text, " cuda")) {
            gt_builder_put(&out, " hip");
        } else {
            gt_builder_add(&out, text++, 1);
        }
    }
    return gt_builder_take(&out);
}

bool gt_finding_add_site(struct gt_finding *finding, const struct gt_site *site, uint64_t ns) {
    struct gt_finding_site *sites = finding->main_sites;
    size_t at = 0;
    while (at < GT_MAIN_SITES && sites[at].site && sites[at].site != site) {
        at++;
    }
    bool is_new = at == GT_MAIN_SITES || !sites[at].site;
    const struct gt_finding_site added = {site, ns + (is_new ? 0 : sites[at].ns)};
    for (; at && sites[at - 1].ns < added.ns; at--) {
        if (at < GT_MAIN_SITES) {
            sites[at] = sites[at - 1];
        }
    }
    if (at < GT_MAIN_SITES) {
        sites[at] = added;
    }
    finding->site_count += is_new;
    finding->sites_ns = gt_saturating_add(finding->sites_ns, ns);
    return is_new;
}

void gt_finding_free(struct gt_finding *finding) {
    free(finding->evidence);
    free(finding->remedy);
}

int gt_finding_compare(const struct gt_finding *a, const struct gt_finding *b) {
    if (a->kind->is_fatal != b->kind->is_fatal) {
        return a->kind->is_fatal ? -1 : 1;
    }
    if (a->gain_ns != b->gain_ns) {
        return a->gain_ns > b->gain_ns ? -1 : 1;
    }
    if (a->kind != b->kind) {
        return index_of(a->kind) < index_of(b->kind) ? -1 : 1;
    }
    if (a->bytes != b->bytes) {
        return a->bytes > b->bytes ? -1 : 1;
    }
    if (a->count != b->count) {
        return a->count > b->count ? -1 : 1;
    }
    int order = strcmp(a->site->text, b->site->text);
    return order ? order : strcmp(a->evidence, b->evidence);
}

static int by_size(const void *left, const void *right) {
    return gt_finding_compare(left, right);
}

void gt_findings_add(struct gt_findings *findings, struct gt_finding finding, uint64_t variant) {
    uint64_t key = gt_hash_mix(gt_hash_mix((uintptr_t)finding.kind, finding.site->index), variant);
    key = gt_hash_mix(gt_hash_mix(key, (uintptr_t)finding.after), (uintptr_t)finding.before);
    key = gt_hash_mix(key, (uintptr_t)finding.own_remedy);
    size_t position = (uintptr_t)gt_idmap_get(&findings->positions, key);
    if (findings->unwanted >> index_of(finding.kind) & 1) {
        gt_finding_free(&finding);
    } else if (position) {
        struct gt_finding *known = &findings->items[position - 1];
        bool is_larger = finding.is_held_up == known->is_held_up ? by_size(&finding, known) < 0
                                                                 : known->is_held_up;
        finding.processes = ++known->processes;
        gt_finding_free(is_larger ? known : &finding);
        *known = is_larger ? finding : *known;
    } else {
        finding.processes = 1;
        findings->items =
            gt_reserve(findings->items, &findings->capacity, findings->count + 1, sizeof finding);
        findings->items[findings->count++] = finding;
        gt_put(&findings->positions, key, (void *)(uintptr_t)findings->count);
    }
}

void gt_findings_sort(struct gt_findings *findings) {
    size_t kept = 0;
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->items[i].is_held_up) {
            gt_finding_free(&findings->items[i]);
        } else {
            findings->items[kept++] = findings->items[i];
        }
    }
    findings->count = kept;
    if (findings->count) {
        qsort(findings->items, findings->count, sizeof *findings->items, by_size);
    }
}

void gt_findings_free(struct gt_findings *findings) {
    for (size_t i = 0; i < findings->count; i++) {
        gt_finding_free(&findings->items[i]);
    }
    free(findings->items);
    gt_idmap_clear(&findings->positions, NULL);
}
