#include "preload/hook/api.h"

#include <stdlib.h>
#include <string.h>

#include "preload/output/queue.h"
#include "preload/process/lifecycle.h"

/* An entry point that was passed to gt_api_note_unseen. These form a lock-free list that only
 * grows. */
struct unseen {
    struct unseen *older;
    _Atomic uint64_t id;
    int version;
    char name[];
};

static _Atomic(struct unseen *) newest_unseen;

GT_COLD uint64_t gt_api_result_id(struct gt_api *api, int code) {
    if (!code) {
        return 0;
    }
    bool has_slot = (unsigned)code < GT_RESULT_SLOTS;
    uint64_t id = has_slot ? api->result_ids[code] : 0;
    if (!gt_is_defined(id)) {
        id = gt_define(&(struct gt_record){GT_REC_RESULT, .result = api->describe_result(code)});
    }
    if (has_slot) {
        api->result_ids[code] = id;
    }
    return id;
}

uint64_t gt_api_function_id(const struct gt_entry *entry, _Atomic uint64_t *id, const char *name,
                            enum gt_layer layer) {
    if (!gt_is_defined(*id)) {
        *id = gt_define(
            &(struct gt_record){GT_REC_FUNCTION, .function = {.vendor = entry->api->vendor,
                                                              .layer = layer,
                                                              .kind = entry->kind,
                                                              .name = gt_text_of(name)}});
    }
    return *id;
}

void gt_api_watch_work(struct gt_api *api, int change) {
    if (api) {
        api->work_watchers += change;
    }
}

void gt_api_suspect_captures(struct gt_api *api) {
    if (!api->may_hide_captures) {
        gt_api_watch_work(api, 1);
        api->may_hide_captures = true;
    }
}

static void record_unseen(void) {
    for (struct unseen *unseen = newest_unseen; unseen; unseen = unseen->older) {
        if (!gt_is_defined(unseen->id)) {
            unseen->id = gt_define(
                &(struct gt_record){GT_REC_UNSEEN, .unseen = {.version = (uint64_t)unseen->version,
                                                              .name = gt_text_of(unseen->name)}});
        }
    }
}

void gt_api_note_unseen(const char *name, int version) {
    struct unseen *unseen = newest_unseen;
    while (unseen && strcmp(unseen->name, name) != 0) {
        unseen = unseen->older;
    }
    if (unseen || !(unseen = calloc(1, sizeof *unseen + strlen(name) + 1))) {
        return;
    }
    unseen->version = version;
    memcpy(unseen->name, name, strlen(name) + 1);
    unseen->older = newest_unseen;
    while (!atomic_compare_exchange_weak(&newest_unseen, &unseen->older, unseen)) {
    }
    if (gt_phase == GT_PHASE_RECORDING) {
        record_unseen();
    }
}

bool gt_api_begin_trace(void) {
    if (!gt_lifecycle_start()) {
        return false;
    }
    record_unseen();
    return true;
}
