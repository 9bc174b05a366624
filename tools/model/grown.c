#include "tools/model/grown.h"

#include "tools/base/alloc.h"
#include "tools/model/unpack.h"

/* A trace that cannot be read is reported when its turn comes. */
static void find_roots(struct gt_job *job) {
    for (size_t i = 0; i < job->count; i++) {
        char cause[256];
        struct gt_reader *reader =
            gt_unpack_reader(job->members[i].path, NULL, cause, sizeof cause);
        if (!reader) {
            continue;
        }
        for (const struct gt_record *record; (record = gt_reader_next(reader));) {
            const struct gt_rec_communicator *root = &record->communicator;
            if (record->type == GT_REC_COMMUNICATOR && root->alias && root->identity) {
                *(struct gt_rec_communicator *)gt_item_for(&job->grown_communicators, root->alias,
                                                           sizeof *root) = *root;
            }
        }
        gt_reader_close(reader);
    }
}

/* An identity is its seed times its scale, plus a part that all ranks agree on. So this replaces
 * the seed with the root's identity, which has a seed too if an earlier grow added the root. */
uint64_t gt_shared_identity(struct gt_job *job, const struct gt_rec_communicator *record) {
    uint64_t identity = record->identity;
    uint64_t scale = 1;
    /* The count ends a cycle, which only a damaged trace has. */
    for (size_t steps = 0; record->seed && steps <= job->grown_communicators.count; steps++) {
        if (!gt_idmap_get(&job->grown_communicators, record->seed)) {
            find_roots(job);
        }
        const struct gt_rec_communicator *root =
            gt_item_for(&job->grown_communicators, record->seed, sizeof *root);
        scale *= record->scale;
        identity += root->identity ? (root->identity - record->seed) * scale : 0;
        record = root;
    }
    return identity;
}
