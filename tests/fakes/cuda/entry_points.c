// cuGetProcAddress. It works before cuInit, and takes no lock.
#include "tests/fakes/cuda/internal.h"

#include <string.h>

// cuda.h does not declare every variant, so each symbol is declared here under another name.
#define ENTRY(name, version, symbol) void address_of_##symbol(void) __asm__(#symbol);
#include "tests/fakes/cuda/entry_points.def"
#undef ENTRY

struct entry {
    const char *name;
    int version;
    const char *symbol;
    sim_entry address;
};

static const struct entry entries[] = {
#define ENTRY(name, version, symbol) {#name, version, #symbol, address_of_##symbol},
#include "tests/fakes/cuda/entry_points.def"
#undef ENTRY
    {"cuLaunchKernel", SIM_HEADER_VERSION + 1, "future", (sim_entry)sim_future_launch},
    {"cuLaunchKernel", SIM_HEADER_VERSION + 1, "future_ptsz", (sim_entry)sim_future_launch_ptsz},
};

static bool is_per_thread(const struct entry *entry) {
    return strstr(entry->symbol, "_pt") != NULL;
}

static bool is_better(const struct entry *entry, const struct entry *best) {
    if (!best) {
        return true;
    }
    return is_per_thread(entry) == is_per_thread(best) ? entry->version > best->version
                                                       : is_per_thread(entry);
}

static sim_entry choose(const char *name, int version, bool per_thread,
                        CUdriverProcAddressQueryResult *status) {
    const struct entry *best = NULL;
    for (const struct entry *entry = entries; entry < entries + SIM_COUNT(entries); entry++) {
        if (strcmp(entry->name, name) != 0 || entry->version > sim_config()->driver_version) {
            continue;
        }
        *status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
        if (entry->version <= version && (per_thread || !is_per_thread(entry)) &&
            is_better(entry, best)) {
            best = entry;
        }
    }
    if (!best) {
        return NULL;
    }
    *status = CU_GET_PROC_ADDRESS_SUCCESS;
    return sim_config()->private_entry ? sim_private_entry(best->address) : best->address;
}

static CUresult resolve(const char *name, void **out, int version, cuuint64_t flags,
                        CUdriverProcAddressQueryResult *status) {
    *status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    if (!name || !out) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *out = NULL;
    if (flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ||
        version > sim_config()->driver_version) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    *out = (void *)choose(name, version, per_thread, status);
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress_v2(const char *name, void **out, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status) {
    CUdriverProcAddressQueryResult ignored;
    return resolve(name, out, version, flags, status ? status : &ignored);
}

// The original variant of cuGetProcAddress has no status parameter, so it reports a missing name as
// an error.
CUresult cuGetProcAddress(const char *name, void **out, int version, cuuint64_t flags) {
    CUdriverProcAddressQueryResult status;
    CUresult result = resolve(name, out, version, flags, &status);
    return !result && status != CU_GET_PROC_ADDRESS_SUCCESS ? CUDA_ERROR_NOT_FOUND : result;
}
