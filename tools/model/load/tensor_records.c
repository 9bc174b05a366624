#include "tools/model/load/tensor_records.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/model/tensors.h"

enum {
    MOST_ORDINAL = INT8_MAX /* PyTorch's own limit */
};

static struct gt_tensors *gpu_of(struct gt_tensor_records *records, uint64_t ordinal) {
    return gt_item_for(&records->gpus, ordinal, sizeof(struct gt_tensors));
}

static void add_snapshot(struct gt_tensor_records *records, const struct gt_rec_snapshot *record) {
    struct gt_tensors *gpu = gpu_of(records, record->ordinal);
    struct gt_snapshot *snapshot = record->error ? &gpu->error : &gpu->peak;
    if (record->id > snapshot->record.id) {
        gt_idmap_clear(&snapshot->holders, free);
        snapshot->record = *record;
        snapshot->place = gt_places_find(records->places, 0, record->origin, NULL);
    }
}

/* A holder of a snapshot that has been replaced is dropped. */
static void add_holder(struct gt_tensor_records *records, const struct gt_rec_holder *record) {
    size_t position = 0;
    for (struct gt_tensors *gpu; (gpu = gt_next_item(&records->gpus, &position));) {
        struct gt_snapshot *snapshot =
            gpu->error.record.id == record->snapshot ? &gpu->error : &gpu->peak;
        if (snapshot->record.id == record->snapshot) {
            struct gt_holder *holder = gt_item_for(&snapshot->holders, record->id, sizeof *holder);
            *holder = (struct gt_holder){*record,
                                         gt_places_find(records->places, 0, record->origin, NULL)};
            return;
        }
    }
}

void gt_tensor_records_add(struct gt_tensor_records *records, const struct gt_record *record) {
    if (record->type == GT_REC_HOLDER && record->holder.snapshot) {
        add_holder(records, &record->holder);
    } else if (record->type == GT_REC_SNAPSHOT && record->snapshot.ordinal <= MOST_ORDINAL) {
        add_snapshot(records, &record->snapshot);
    } else if (record->type == GT_REC_TENSOR_TOTALS &&
               record->tensor_totals.ordinal <= MOST_ORDINAL) {
        struct gt_tensors *gpu = gpu_of(records, record->tensor_totals.ordinal);
        if (record->tensor_totals.id > gpu->totals.id) {
            gpu->totals = record->tensor_totals;
        }
    }
}

static void free_gpu(void *value) {
    struct gt_tensors *gpu = value;
    gt_idmap_clear(&gpu->peak.holders, free);
    gt_idmap_clear(&gpu->error.holders, free);
    free(gpu);
}

void gt_tensor_records_visit(struct gt_tensor_records *records, const struct gt_trace *trace,
                             const struct gt_visitor *visitor) {
    for (size_t i = 0; i < trace->device_count; i++) {
        struct gt_tensors *gpu = gt_idmap_get(&records->gpus, trace->devices[i]->ordinal);
        if (gpu && (!gpu->device || gpu->device == trace->devices[i])) {
            gpu->device = trace->devices[i];
            visitor->tensors(visitor->user, gpu);
        }
    }
}

void gt_tensor_records_finish(struct gt_tensor_records *records, const struct gt_trace *trace,
                              const struct gt_visitor *visitor) {
    gt_tensor_records_visit(records, trace, visitor);
    gt_idmap_clear(&records->gpus, free_gpu);
}
