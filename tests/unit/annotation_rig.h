/* Adds NVTX and ROCTX ranges to a crafted trace. Times are in microseconds. */
#ifndef GT_TESTS_UNIT_ANNOTATION_RIG_H
#define GT_TESTS_UNIT_ANNOTATION_RIG_H

#include "tests/unit/model_rig.h"

enum {
    LIBRARY = 100, /* LIBRARY and ROCTX are the ids of two domains. */
    ROCTX,
};

static inline void begin_with_domains(void) {
    begin();
    PUT(DOMAIN, domain, LIBRARY, GT_VENDOR_CUDA, gt_text_of("lib"));
    PUT(DOMAIN, domain, ROCTX, GT_VENDOR_HIP, gt_text_of(""));
}

static inline void annotate(enum id thread, enum gt_annotation_kind kind, uint64_t time_us,
                            uint64_t domain, uint64_t range, const char *text) {
    PUT(ANNOTATION, annotation, thread, kind, time_us * 1000, domain, range,
        .text = gt_text_of(text));
}

static inline void push(uint64_t time_us, uint64_t depth, const char *text) {
    annotate(THREAD, GT_ANNOTATION_PUSH, time_us, 0, depth, text);
}

static inline void pop(uint64_t time_us, uint64_t depth) {
    annotate(THREAD, GT_ANNOTATION_POP, time_us, 0, depth, NULL);
}

#endif
