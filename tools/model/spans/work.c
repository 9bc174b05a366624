#include "tools/model/spans/work.h"

#include <stdlib.h>

#include "formats/util/hash.h"
#include "tools/base/alloc.h"

enum {
    FIRST_BUCKETS = 1024,
    NEIGHBOURS = 256,
};

/* Call ids are consecutive, and marks arrive in about the same order. So each run of NEIGHBOURS ids
 * hashes to consecutive buckets, which saves a cache miss on most look-ups. */
static struct gt_work **bucket_of(const struct gt_works *works, uint64_t call) {
    return &works->buckets[(gt_hash_mix(0, call / NEIGHBOURS) + call) & (works->bucket_count - 1)];
}

static void link_in(struct gt_works *works, struct gt_work *work) {
    struct gt_work **bucket = bucket_of(works, gt_work_call(work)->id);
    work->next_in_bucket = *bucket;
    *bucket = work;
}

static void grow(struct gt_works *works) {
    struct gt_works old = *works;
    works->bucket_count = old.bucket_count ? 2 * old.bucket_count : FIRST_BUCKETS;
    works->buckets = gt_alloc(works->bucket_count * sizeof(struct gt_work *));
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (struct gt_work *work = old.buckets[i], *next; work; work = next) {
            next = work->next_in_bucket;
            link_in(works, work);
        }
    }
    free(old.buckets);
}

struct gt_work *gt_works_make(struct gt_works *works, const struct gt_call *call, bool indexed) {
    struct gt_work *work = works->free_list ? works->free_list : gt_alloc(sizeof *work);
    works->free_list = work->next_queued;
    gt_work_prefetch(works->free_list);
    gt_zero(work, sizeof *work);
    work->single.call = *call;
    work->ops = &work->single;
    work->indexed = indexed;
    if (indexed) {
        if (4 * ++works->indexed > works->bucket_count) {
            grow(works);
        }
        link_in(works, work);
    }
    return work;
}

struct gt_work *gt_works_find(const struct gt_works *works, uint64_t call) {
    struct gt_work *work = works->indexed ? *bucket_of(works, call) : NULL;
    while (work && gt_work_call(work)->id != call) {
        work = work->next_in_bucket;
    }
    return work;
}

void gt_works_recycle(struct gt_works *works, struct gt_work *work) {
    if (work->indexed) {
        struct gt_work **link = bucket_of(works, gt_work_call(work)->id);
        while (*link != work) {
            link = &(*link)->next_in_bucket;
        }
        *link = work->next_in_bucket;
        works->indexed--;
    }
    if (work->ops != &work->single) {
        free(work->ops);
    }
    if (work->saved) {
        gt_saved_work_free(work->saved);
    }
    if (work->graph) {
        free(work->graph->marks_gpu_ns);
        free(work->graph);
    }
    work->next_queued = works->free_list;
    works->free_list = work;
}

void gt_works_free(struct gt_works *works) {
    for (struct gt_work *work; (work = works->free_list);) {
        works->free_list = work->next_queued;
        free(work);
    }
    free(works->buckets);
}
