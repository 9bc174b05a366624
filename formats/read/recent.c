#include "formats/read/recent.h"

size_t gt_recent_start(size_t count, uint64_t since_ns,
                       struct gt_frame_glance (*glance)(void *user, size_t index), void *user) {
    bool has_work = false;
    bool has_enough = false;
    unsigned starts_passed = 0;
    uint64_t segment = 0;
    for (size_t index = count; index > 0; index--) {
        struct gt_frame_glance frame = glance(user, index - 1);
        if (has_enough && frame.segment != segment && ++starts_passed == 2) {
            return index;
        }
        segment = frame.segment;
        has_work |= frame.has_work;
        has_enough |= has_work && frame.first_call_ns && frame.first_call_ns <= since_ns;
    }
    return 0;
}

bool gt_recent_needs(enum gt_record_type type) {
    return type == GT_REC_ALLOC || type == GT_REC_FREE || type == GT_REC_LIFE ||
           type == GT_REC_WINDOW || type == GT_REC_PROCESS || type == GT_REC_DEVICE ||
           type == GT_REC_CALIBRATION || type == GT_REC_CONTEXT;
}
