#include "tools/query/stackless.h"

#include <stdlib.h>

#include "formats/util/hash.h"
#include "tools/base/alloc.h"
#include "tools/base/struct_map.h"

enum {
    /* This bounds the memory for a program whose grids keep changing. */
    MOST_CLASSES = 1 << 16,
    /* The library takes more stacks after a pause this long (preload/hook/stack_policy.c), so those
     * launches are no fair sample of the others. */
    PAUSE_NS = 100 * 1000,
};

struct sample {
    const struct gt_site *site;
    uint64_t ns, tag;
};

/* Operations that are alike. There are three levels, each within the one before: the same kernel;
 * also the same grid and ranges; and also the same operation before it on its stream. */
struct class {
    struct class *older; /* the class that was made before */
    struct class *wider;
    struct class *kernel; /* the widest class, which may be this one */
    /* `other` is the latest sample whose site is not that of `latest`. */
    struct sample latest, other;
    uint64_t samples, site_changes, guesses;
    /* The work without a stack since the latest sample, and the site that it has by itself. */
    struct gt_work_sum pending;
    const struct gt_site *own_site;
    uint64_t own_tag, loan;
    bool is_backward;
    bool has_lent; /* in a widest class: some of its work took the site of a sample */
};

/* What one site has of one kernel's work. */
struct share {
    struct {
        const struct gt_site *site;
        const struct class *kernel;
        uint64_t is_backward;
    } key;
    struct gt_work_sum sum;
    bool is_borrowed;
};

struct stream {
    uint64_t last_kernel, last_call_ns;
};

struct gt_stackless {
    struct gt_idmap classes;
    struct stream *streams; /* by index */
    size_t stream_capacity;
    struct class *newest; /* unlike that of `classes`, this order does not depend on addresses */
    struct gt_struct_map shares;
    uint64_t loans;
    void (*settle)(void *user, uint64_t loan, uint64_t tag, const struct gt_work_sum *part);
    void *user;
};

struct gt_stackless *gt_stackless_new(void) {
    struct gt_stackless *self = gt_alloc(sizeof *self);
    self->shares = (struct gt_struct_map)GT_STRUCT_MAP(struct share);
    return self;
}

void gt_stackless_watch(struct gt_stackless *self,
                        void (*settle)(void *user, uint64_t loan, uint64_t tag,
                                       const struct gt_work_sum *part),
                        void *user) {
    self->settle = settle;
    self->user = user;
}

static struct share *share_of(struct gt_stackless *self, const struct class *class,
                              const struct gt_site *site) {
    const struct share wanted = {.key = {site, class->kernel, class->is_backward}};
    return gt_struct_map_find_or_add(&self->shares, &wanted.key);
}

static void lend(struct gt_stackless *self, const struct class *class, struct sample sample,
                 const struct gt_work_sum *sum) {
    if (sum->ops) {
        struct share *share = share_of(self, class, sample.site);
        gt_work_sum_merge(&share->sum, sum);
        share->is_borrowed = class->kernel->has_lent = true;
        if (self->settle) {
            self->settle(self->user, class->loan, sample.tag, sum);
        }
    }
}

/* Gives each of two samples half of the pending operations, and their time in proportion to the
 * samples' own. */
static void divide(struct gt_stackless *self, struct class *class, struct sample a,
                   struct sample b) {
    double of_ns = a.ns && b.ns ? (double)a.ns / ((double)a.ns + (double)b.ns) : 0.5;
    struct gt_work_sum part = gt_work_sum_take(&class->pending, 0.5, of_ns);
    lend(self, class, a, &part);
    lend(self, class, b, &class->pending);
    class->pending = (struct gt_work_sum){0};
}

static void add_sample(struct gt_stackless *self, struct class *class, struct sample sample) {
    /* A kernel's first launch always has a stack, and is often a warm-up from another line. */
    bool follows_first = class->kernel->samples == 1;
    divide(self, class, class->samples && !follows_first ? class->latest : sample, sample);
    for (; class; class = class->wider) {
        if (class->samples++ && class->latest.site != sample.site) {
            class->other = class->latest;
            class->site_changes++;
        }
        class->latest = sample;
    }
}

static struct class *class_for(struct gt_stackless *self, uint64_t key, struct class *wider) {
    struct class *class = gt_item_for(&self->classes, key, sizeof *class);
    if (!class->kernel) {
        class->older = self->newest;
        self->newest = class;
    }
    class->wider = wider;
    class->kernel = wider ? wider->kernel : class;
    return class;
}

static uint64_t kernel_key(const struct gt_op *op) {
    /* Other launches, nodes with places of their own, and nodes with their launches' places do not
     * lend to each other. */
    uint64_t family = (op->call.function->kind == GT_CALL_GRAPH) + (op->call.place->launch != NULL);
    if (op->kernel) {
        return gt_hash_mix(family, (uintptr_t)op->kernel);
    }
    return gt_hash_mix(gt_hash_mix((uintptr_t)op->call.function + family, op->kind),
                       op->kind == GT_OP_GRAPH ? op->graph_handle : op->direction);
}

static struct class *class_of(struct gt_stackless *self, const struct gt_op *op) {
    const struct gt_place *place = op->call.place;
    size_t index = op->stream->index;
    if (index >= self->stream_capacity) {
        self->streams =
            gt_reserve(self->streams, &self->stream_capacity, index + 1, sizeof *self->streams);
    }
    struct stream *stream = &self->streams[index];
    uint64_t kernel = kernel_key(op);
    uint64_t any_shape =
        gt_hash_mix_words(kernel, (uintptr_t)place->ranges, (uintptr_t)place->origin);
    uint64_t shape = gt_hash_mix_words(any_shape, gt_hash_memory(op->grid, sizeof op->grid),
                                       gt_hash_memory(op->block, sizeof op->block));
    bool follows_pause = op->call.start_ns >= stream->last_call_ns + PAUSE_NS;
    uint64_t position = gt_hash_mix_words(shape, stream->last_kernel, follows_pause);
    *stream = (struct stream){kernel, op->call.start_ns};

    struct class *class = gt_idmap_get(&self->classes, position);
    if (!class) {
        class = class_for(self, kernel, NULL);
        class = self->classes.count < MOST_CLASSES
                    ? class_for(self, position, class_for(self, shape, class))
                    : class_for(self, any_shape, class);
        class->is_backward = gt_place_is_backward(place);
    }
    return class;
}

uint64_t gt_stackless_add_tagged(struct gt_stackless *self, const struct gt_op *op,
                                 const struct gt_site *site, bool counted, uint64_t tag) {
    struct class *class = class_of(self, op);
    if (!op->call.place->stack) {
        class->own_site = site;
        class->own_tag = tag;
        if (counted) {
            class->loan = class->pending.ops ? class->loan : ++self->loans;
            gt_work_sum_add(&class->pending, op);
        }
        return counted ? class->loan : 0;
    }
    if (counted) {
        gt_work_sum_add(&share_of(self, class, site)->sum, op);
    }
    if (site->is_in_code) {
        add_sample(self, class, (struct sample){site, gt_op_ns(op) / gt_op_runs(op), tag});
    }
    return 0;
}

void gt_stackless_add(struct gt_stackless *self, const struct gt_op *op, const struct gt_site *site,
                      bool counted) {
    gt_stackless_add_tagged(self, op, site, counted, 0);
}

const struct gt_site *gt_stackless_guess(struct gt_stackless *self, const struct gt_op *op) {
    struct class *like = class_of(self, op);
    while (like && !like->samples) {
        like = like->wider;
    }
    if (!like) {
        return NULL;
    }
    bool lines_take_turns = like->site_changes > 1;
    return lines_take_turns && like->guesses++ % 2 ? like->other.site : like->latest.site;
}

/* Places the work that no sample of its class follows. */
static void place_rest(struct gt_stackless *self, struct class *class) {
    const struct class *like = class;
    while (like && !like->samples) {
        like = like->wider;
    }
    if (like) {
        bool lines_take_turns = like->site_changes > 1;
        divide(self, class, like->latest, lines_take_turns ? like->other : like->latest);
    } else {
        gt_work_sum_merge(&share_of(self, class, class->own_site)->sum, &class->pending);
        if (self->settle) {
            self->settle(self->user, class->loan, class->own_tag, &class->pending);
        }
    }
}

void gt_stackless_finish(struct gt_stackless *self,
                         void (*give)(void *user, const struct gt_site_work *work), void *user) {
    for (struct class *class = self->newest; class; class = class->older) {
        if (class->pending.ops) {
            place_rest(self, class);
        }
    }
    for (size_t i = 0; give && i < self->shares.count; i++) {
        const struct share *share = self->shares.items[i];
        struct gt_site_work work = {share->key.site, share->key.is_backward, share->is_borrowed,
                                    share->sum};
        work.sum.is_divided = share->key.kernel->has_lent && share->key.kernel->site_changes;
        give(user, &work);
    }
    gt_idmap_clear(&self->classes, free);
    free(self->streams);
    gt_struct_map_free(&self->shares);
    free(self);
}
