#include "preload/python/definitions.h"

#include <errno.h>

#include "formats/util/hash.h"
#include "formats/util/idmap.h"
#include "preload/base/config.h"
#include "preload/python/id_cache.h"

enum {
    /* Each table has a budget, which a definition is charged with its texts and ROW_BYTES. */
    ROW_BYTES = 32,
    BUDGET_BYTES = ROW_BYTES << 17,
    /* Under a size limit, every segment repeats all definitions. So a budget is at most this
     * fraction of the limit. Compression makes the definitions several times smaller than that. */
    LIMIT_PER_BUDGET = 8,
};

struct table {
    struct gt_idmap ids; /* by a hash of the contents */
    size_t bytes;
};

static struct {
    struct gt_lock lock; /* guards the tables */
    struct table codes, frames, operators, origins;
} known;

static struct gt_id_cache origin_cache;

static size_t budget_bytes(void) {
    uint64_t allowed = gt_config.max_bytes / LIMIT_PER_BUDGET;
    return allowed && allowed < BUDGET_BYTES ? allowed : BUDGET_BYTES;
}

GT_COLD static uint64_t intern(struct table *table, uint64_t hash, struct gt_record *record,
                               size_t text_bytes) {
    int saved_errno = errno;
    gt_reentry_depth++;
    gt_lock(&known.lock);
    uint64_t id = (uintptr_t)gt_idmap_get(&table->ids, hash);
    if (!id && table->bytes + ROW_BYTES + text_bytes <= budget_bytes()) {
        table->bytes += ROW_BYTES + text_bytes;
        id = gt_define(record);
        gt_idmap_put(&table->ids, hash, (void *)(uintptr_t)id);
    }
    gt_unlock(&known.lock);
    if (!id) {
        gt_python_note_problem(GT_PYTHON_TOO_MANY_STACKS, 0);
    }
    gt_reentry_depth--;
    errno = saved_errno;
    return id;
}

uint64_t gt_python_code_id(const struct gt_rec_code *code) {
    uint64_t hash = gt_hash_mix(gt_hash_memory(code->file.data, code->file.size),
                                gt_hash_memory(code->name.data, code->name.size));
    return intern(&known.codes, hash, &(struct gt_record){GT_REC_CODE, .code = *code},
                  code->file.size + code->name.size);
}

uint64_t gt_python_frame_id(const struct gt_rec_python_frame *frame) {
    uint64_t hash =
        gt_hash_mix(gt_hash_mix(gt_hash_mix(0, frame->caller), frame->code), frame->line);
    return intern(&known.frames, hash,
                  &(struct gt_record){GT_REC_PYTHON_FRAME, .python_frame = *frame}, 0);
}

uint64_t gt_operator_id(const char *name) {
    struct gt_text text = {name, strnlen(name, GT_OPERATOR_NAME_BYTES - 1)};
    return intern(&known.operators, gt_hash_memory(text.data, text.size),
                  &(struct gt_record){GT_REC_OPERATOR, .torch_operator = {.name = text}},
                  text.size);
}

GT_COLD static uint64_t add_origin(const struct gt_rec_origin *origin, uint64_t hash) {
    uint64_t id =
        intern(&known.origins, hash, &(struct gt_record){GT_REC_ORIGIN, .origin = *origin}, 0);
    gt_id_cache_put(&origin_cache, hash, id);
    return id;
}

uint64_t gt_origin_id(const struct gt_rec_origin *origin) {
    _Static_assert(sizeof *origin == 7 * sizeof(uint64_t), "every field must be hashed");
    uint64_t backward = origin->node | origin->forward | origin->backward | origin->backward_thread;
    if (!(origin->python | origin->torch_operator | backward)) {
        return 0;
    }
    uint64_t hash = gt_hash_mix(gt_hash_mix(0, origin->python), origin->torch_operator);
    if (backward) {
        hash = gt_hash_mix(gt_hash_mix(hash, origin->node), origin->forward);
        hash = gt_hash_mix(gt_hash_mix(hash, origin->backward), origin->backward_thread);
    }
    uint64_t id;
    return gt_id_cache_get(&origin_cache, hash, &id) ? id : add_origin(origin, hash);
}

GT_COLD void gt_python_note_problem(enum gt_python_problem problem, uint64_t version) {
    static _Atomic uint64_t ids[GT_PYTHON_PROBLEMS];
    if (!gt_is_defined(ids[problem])) {
        int saved_errno = errno;
        struct gt_rec_python_problem record = {.problem = problem, .version = version};
        gt_reentry_depth++;
        gt_define_once(&ids[problem],
                       &(struct gt_record){GT_REC_PYTHON_PROBLEM, .python_problem = record});
        gt_reentry_depth--;
        errno = saved_errno;
    }
}

void gt_python_definitions_reset_after_fork(void) {
    known = (__typeof__(known)){0};
}
