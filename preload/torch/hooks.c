#include "preload/torch/hooks.h"

#include <string.h>

#include "preload/base/config.h"
#include "preload/base/loader.h"
#include "preload/torch/backward.h"
#include "preload/torch/nodes.h"
#include "preload/torch/operator_symbols.h"
#include "preload/torch/operators.h"
#include "preload/torch/tensors.h"

static struct gt_torch_hook *const HOOKS[] = {
    &gt_torch_find_schema_hook,     &gt_torch_ops_hook,
    &gt_torch_symbol_name_hook,     &gt_torch_thread_id_hook,
    &gt_torch_sequence_number_hook, &gt_torch_start_pass_hook,
    &gt_torch_run_node_hook,        &gt_torch_report_memory,
    &gt_torch_report_out_of_memory, NULL,
};

/* The libraries are libc10, libtorch, and others whose names begin with these. A plugin that an
 * early constructor opens may come before the settings have been read. */
bool gt_torch_needs_hooks(const struct dl_phdr_info *object) {
    return (gt_config.follows_torch || !gt_config.loaded_unix_ns) &&
           (gt_loader_names_library(object, "libc10") ||
            gt_loader_names_library(object, "libtorch"));
}

static struct gt_torch_hook *find(const char *symbol) {
    struct gt_torch_hook *const *hook = HOOKS;
    while (*hook && strcmp((*hook)->symbol, symbol) != 0) {
        hook++;
    }
    return *hook;
}

bool gt_torch_is_hooked(const char *symbol) {
    return find(symbol);
}

/* A function in the main program is left alone. It may be that program's own stub for the function,
 * which jumps through a slot that leads back to the hook. */
void *gt_torch_substitute(const char *symbol, void *real) {
    struct gt_torch_hook *hook = find(symbol);
    struct dl_phdr_info object;
    if (!gt_loader_describe(real, &object) || !*object.dlpi_name || gt_loader_is_own(real)) {
        return NULL;
    }
    void *first = NULL;
    return atomic_compare_exchange_strong(&hook->real, &first, real) || first == real
               ? hook->replacement
               : NULL;
}
