#include "tools/model/load/user_names.h"

#include <stdlib.h>

#include "tools/base/alloc.h"

struct user_name {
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
    struct user_name *earlier = map ? gt_idmap_get(map, key) : NULL;
    if (!map || (earlier && earlier->id >= record->id)) {
        return;
    }
    struct user_name *user_name = gt_alloc(sizeof *user_name + record->text.size + 1);
    user_name->id = record->id;
    user_name->category = (struct gt_category){domain, record->key, user_name->text};
    gt_name_fill(user_name->text, record->text);
    gt_put(map, key, user_name);
    free(earlier);
}

void gt_user_names_apply(const struct gt_user_names *names, struct gt_trace *trace) {
    size_t position = 0;
    for (struct gt_thread *thread;
         (thread = gt_definitions_next(trace->definitions, GT_REC_THREAD, &position));) {
        struct user_name *user_name = gt_idmap_get(&names->threads, thread->tid);
        thread->name = user_name ? user_name->text : thread->name;
    }
    position = 0;
    for (struct gt_stream *stream;
         (stream = gt_definitions_next(trace->definitions, GT_REC_STREAM, &position));) {
        const struct user_name *user_name = gt_idmap_get(&names->streams, stream->number);
        stream->name = user_name ? user_name->text : NULL;
    }
    size_t capacity = trace->category_count;
    trace->category_count = 0;
    position = 0;
    for (const struct user_name *user_name;
         (user_name = gt_next_item(&names->categories, &position));) {
        trace->categories = gt_reserve(trace->categories, &capacity, trace->category_count + 1,
                                       sizeof *trace->categories);
        trace->categories[trace->category_count++] = user_name->category;
    }
}

void gt_user_names_free(struct gt_user_names *names) {
    gt_idmap_clear(&names->threads, free);
    gt_idmap_clear(&names->streams, free);
    gt_idmap_clear(&names->categories, free);
}
