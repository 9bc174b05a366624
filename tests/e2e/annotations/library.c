#include "tests/e2e/annotations/library.h"

#include <stdlib.h>

#include <nvtx3/nvToolsExt.h>

/* This constructor runs before the constructors of preloaded libraries. */
__attribute__((constructor)) static void mark_loading(void) {
    if (getenv("MARK_WHILE_LOADING")) {
        nvtxMarkA("loading");
    }
}

int library_push(const char *domain, const char *text) {
    const nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                         .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = text};
    return nvtxDomainRangePushEx(domain ? nvtxDomainCreateA(domain) : NULL, &event);
}
