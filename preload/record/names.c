#include "preload/record/names.h"

#include <stdlib.h>
#include <unistd.h>

#include "formats/util/hash.h"
#include "formats/util/idmap.h"
#include "preload/output/queue.h"
#include "preload/record/state.h"

enum {
    MOST_NAMES = 1 << 14,
    LONGEST_NAME = 1 << 10,
};

struct name {
    struct gt_domain *domain;
    pid_t pid_when_named;
    struct gt_rec_name record;
    char text[];
};

static struct gt_idmap names;

static uint64_t hash_of(enum gt_named named, uint64_t key, const struct gt_domain *domain) {
    return gt_hash_mix(gt_hash_mix(key, named), (uintptr_t)domain);
}

struct gt_text gt_names_truncate(struct gt_text text) {
    return (struct gt_text){text.data, text.size < LONGEST_NAME ? text.size : LONGEST_NAME};
}

static void define(struct name *name) {
    struct gt_record record = {GT_REC_NAME, .name = name->record};
    record.name.domain = name->domain ? gt_domain_id(name->domain) : 0;
    name->record.id = gt_define(&record);
}

static void drop(uint64_t hash) {
    struct name *name = gt_idmap_take(&names, hash);
    if (name) {
        gt_retire(name->record.id);
        free(name);
    }
}

void gt_names_set(enum gt_named named, uint64_t key, struct gt_domain *domain,
                  struct gt_text text) {
    uint64_t hash = hash_of(named, key, domain);
    struct name *name = gt_idmap_get(&names, hash);
    text = gt_names_truncate(text);
    if (name ? gt_text_equal(name->record.text, text) : names.count >= MOST_NAMES) {
        return;
    }
    drop(hash);
    name = malloc(sizeof *name + text.size);
    if (!name || !gt_idmap_put(&names, hash, name)) {
        free(name);
        return;
    }
    *name = (struct name){
        .domain = domain,
        .pid_when_named = getpid(),
        .record = {.named = named, .key = key, .text = {name->text, text.size}},
    };
    memcpy(name->text, text.data, text.size);
    if (gt_recording_is_live) {
        define(name);
    }
}

void gt_names_end_thread(uint64_t tid) {
    drop(hash_of(GT_NAMED_THREAD, tid, NULL));
}

/* A forked child inherits the table. The names of categories (those with a domain) still apply to
 * it, but the names of its parent's threads do not. */
void gt_names_go_live(void) {
    pid_t pid = getpid();
    for (size_t i = 0; i < names.capacity; i++) {
        struct name *name = names.slots[i].value;
        if (name && (name->domain || name->pid_when_named == pid)) {
            define(name);
        }
    }
}

void gt_names_reset_after_fork(void) {
    names = (struct gt_idmap){0};
}
