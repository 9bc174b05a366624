/* Stands in for another NVTX tool. It prints the markers that it receives. */
#include <stdio.h>

#include <nvtx3/nvToolsExt.h>

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

static void print_mark(const char *text) {
    printf("other tool: %s\n", text);
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable slots = NULL;
    unsigned count = 0;
    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &slots, &count)) {
        return 0;
    }
    *slots[NVTX_CBID_CORE_MarkA] = (NvtxFunctionPointer)print_mark;
    return 1;
}
