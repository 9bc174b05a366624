#include "formats/read/recent.h"

/* Returns the start of the loaded data frame's first call, or UINT64_MAX. */
static uint64_t first_call_ns(struct gt_decoder *decoder) {
    struct gt_record record;
    while (gt_decoder_next(decoder, &record)) {
        if (record.type == GT_REC_CALL) {
            return record.call.start_ns;
        }
    }
    return UINT64_MAX;
}

struct gt_recent gt_recent_find(struct gt_frames *frames, uint64_t since_ns) {
    bool has_work = false;
    bool has_enough = false;
    unsigned starts_passed = 0;
    for (size_t index = frames->list.count; index > 0; index--) {
        const struct gt_frame_place *frame = &frames->list.items[index - 1];
        if (has_enough && frame->segment != frame[1].segment && ++starts_passed == 2) {
            return (struct gt_recent){.first = index};
        }
        if (!has_enough && gt_frames_load(frames, frame) == GT_FRAME_LOADED) {
            has_work |= gt_decoder_has(frames->decoder, GT_REC_WORK);
            has_enough = has_work && first_call_ns(frames->decoder) <= since_ns;
        }
    }
    return (struct gt_recent){0};
}

static bool is_needed(enum gt_record_type type) {
    return type == GT_REC_ALLOC || type == GT_REC_FREE || type == GT_REC_LIFE ||
           type == GT_REC_WINDOW || type == GT_REC_PROCESS || type == GT_REC_DEVICE ||
           type == GT_REC_CALIBRATION || type == GT_REC_CONTEXT;
}

/* Under a size limit nothing is needed, because each segment repeats the live allocations. */
bool gt_recent_skim(struct gt_recent *recent, struct gt_frames *frames, struct gt_record *record) {
    for (;;) {
        while (recent->is_skimming && gt_decoder_next(frames->decoder, record)) {
            if (record->type == GT_REC_PROCESS && record->process.max_bytes) {
                frames->next = recent->first;
                recent->is_skimming = false;
            }
            if (is_needed(record->type)) {
                return true;
            }
        }
        if (frames->next >= recent->first) {
            *recent = (struct gt_recent){0};
            return false;
        }
        recent->is_skimming = false;
        if (gt_frames_load(frames, &frames->list.items[frames->next++]) == GT_FRAME_LOADED) {
            for (unsigned type = 0; type < GT_REC_LIMIT; type++) {
                recent->is_skimming |= is_needed(type) && gt_decoder_has(frames->decoder, type);
            }
        }
    }
}
