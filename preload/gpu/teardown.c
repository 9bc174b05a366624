#include "preload/gpu/teardown.h"

#include "preload/gpu/stream.h"

uint64_t gt_context_end(struct gt_context *context) {
    uint64_t id = context->id;
    if (!atomic_exchange(&context->handle, NULL)) {
        return 0;
    }
    gt_stream_end_all(context);
    gt_retire(id);
    context->id = 0; /* from here on, the structure can be reused */
    return id;
}
