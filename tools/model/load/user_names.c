#include "tools/model/load/user_names.h"

#include <stdlib.h>

#include "tools/base/alloc.h"

struct given {
    uint64_t id;
    struct gt_category category;
    char text[];
};

void gt_user_names_add(struct gt_user_names *names, struct gt_definitions *definitions,
                       const struct gt_rec_name *record) {
    struct gt_idmap *map = record->named == GT_NAMED_THREAD     ? &names->threads
                           : record->named == GT_NAMED_STREAM   ? &names->streams
                           : record->named == GT_NAMED_CATEGORY ? &names->categories
                                                                : NULL;
    const struct gt_domain *domain =
        map == &names->categories ? gt_definitions_domain(definitions, record->domain) : NULL;
    uint64_t key = record->key ^ (domain ? (uint64_t)domain->index << 32 : 0);
    struct given *earlier = map ? gt_idmap_get(map, key) : NULL;
    if (!map || (earlier && earlier->id >= record->id)) {
        return;
    }
    struct given *given = gt_alloc(sizeof *given + record->text.size + 1);
    given->id = record->id;
    given->category = (struct gt_category){domain, record->key, given->text};
    gt_name_fill(given->text, record->text);
    gt_put(map, key, given);
    free(earlier);
}

void gt_user_names_apply(const struct gt_user_names *names, struct gt_trace *trace) {
    size_t position = 0;
    for (struct gt_thread *thread;
         (thread = gt_definitions_next(trace->definitions, GT_REC_THREAD, &position));) {
        struct given *given = gt_idmap_get(&names->threads, thread->tid);
        thread->name = given ? given->text : thread->name;
    }
    position = 0;
    for (struct gt_stream *stream;
         (stream = gt_definitions_next(trace->definitions, GT_REC_STREAM, &position));) {
        const struct given *given = gt_idmap_get(&names->streams, stream->number);
        stream->name = given ? given->text : NULL;
    }
    size_t capacity = 0;
    position = 0;
    for (const struct given *given; (given = gt_next_item(&names->categories, &position));) {
        trace->categories = gt_reserve(trace->categories, &capacity, trace->category_count + 1,
                                       sizeof *trace->categories);
        trace->categories[trace->category_count++] = given->category;
    }
}

void gt_user_names_free(struct gt_user_names *names) {
    gt_idmap_clear(&names->threads, free);
    gt_idmap_clear(&names->streams, free);
    gt_idmap_clear(&names->categories, free);
}
