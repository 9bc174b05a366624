/*
 * The memory report: peak use, allocations, frees and what was never freed. It has one row for each
 * pool (each GPU's memory, managed and pinned), and then one for each site that allocated in a
 * pool. PyTorch's tensors on a GPU, and what its allocator has reserved there, are pools too.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/numbers.h"
#include "tools/base/struct_map.h"
#include "tools/model/tensors.h"
#include "tools/report/report.h"
#include "tools/symbols/sites.h"

static const struct gt_column columns[] = {
    {"Memory", GT_COLUMN_TEXT},
    {"At Peak", GT_COLUMN_MEMORY},
    {"Peak Start", GT_COLUMN_TIME},
    {"Allocations", GT_COLUMN_NUMBER},
    {"Frees", GT_COLUMN_NUMBER},
    {"Allocated", GT_COLUMN_MEMORY},
    {"Call Time", GT_COLUMN_TIME},
    {"Never Freed", GT_COLUMN_NUMBER},
    {"Never Freed Size", GT_COLUMN_MEMORY},
    {"Site", GT_COLUMN_TEXT},
    {0},
};

/* These continue enum gt_pool_kind. */
enum {
    POOL_RESERVED = GT_POOL_PINNED + 1,
    POOL_TENSORS,
};

/* Stands for the tensors that the snapshot of the peak does not list. */
static const struct gt_site small_tensors = {.text = "small tensors"};

struct key {
    const struct gt_site *site; /* NULL in the row for a whole pool */
    uint64_t pool, gpu;
};

struct row {
    struct key key;
    uint64_t peak_bytes, peak_ns;
    uint64_t allocations, frees, allocated_bytes, call_ns;
    uint64_t unfreed, unfreed_bytes;
    bool counts_tensors; /* the row has `allocations`, `frees` and `allocated_bytes` of tensors */
};

/*
 * The use of memory by one pool, or one site in a pool, within the trace being read.
 *
 * A site's `peak_bytes` is what it held when its pool peaked. That is brought up to date lazily,
 * just before the site next changes, so that a new peak need not visit every site.
 */
struct usage {
    struct key key;
    struct usage *pool_usage; /* the whole pool's usage; for a pool, points to itself */
    uint64_t bytes, peak_bytes, peak_ns;
    /*
     * For a pool, how many times it has reached a new peak. For a site, its pool's count when
     * update_peak last ran on the site.
     */
    uint64_t peak_count;
};

struct memory {
    struct gt_sites sites;
    struct gt_struct_map rows, usages;
    const char *advice;
};

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    (void)naming;
    (void)spill;
    struct memory *self = gt_alloc(sizeof *self);
    self->rows = (struct gt_struct_map)GT_STRUCT_MAP(struct row);
    self->usages = (struct gt_struct_map)GT_STRUCT_MAP(struct usage);
    return self;
}

static void destroy(void *state) {
    struct memory *self = state;
    gt_sites_free(&self->sites);
    gt_struct_map_free(&self->rows);
    gt_struct_map_free(&self->usages);
    free(self);
}

static void begin_trace(void *state, const struct gt_member *member) {
    gt_sites_begin_trace(&((struct memory *)state)->sites, member);
}

/* `is_kept` says that the filter keeps this change, and `is_own` that it kept the allocation. */
static void count(struct row *row, const struct gt_memory_use *use, bool is_kept, bool is_own) {
    if (is_kept && use->change == GT_ALLOCATED) {
        row->allocations++;
        row->allocated_bytes += use->changed_bytes;
        row->unfreed++;
        row->unfreed_bytes += use->changed_bytes;
    }
    if (is_own && use->change == GT_FREED) {
        row->unfreed--;
        row->unfreed_bytes -= use->changed_bytes;
    }
    row->frees += is_kept && use->change == GT_FREED;
    row->call_ns += is_kept && use->call ? use->call->end_ns - use->call->start_ns : 0;
}

/*
 * Brings a site's `peak_bytes` up to date. If the pool has reached a new peak since the site last
 * changed, then the site's present `bytes` is what it held at that peak.
 */
static void update_peak(struct usage *usage) {
    if (usage->peak_count != usage->pool_usage->peak_count) {
        usage->peak_count = usage->pool_usage->peak_count;
        usage->peak_bytes = usage->bytes;
    }
}

static void add_use(void *state, const struct gt_memory_use *use, const struct gt_filter *filter) {
    struct memory *self = state;
    int place = gt_filter_place(filter, use->time_ns);
    bool is_own = gt_filter_place(filter, use->allocated_ns) == 0;
    struct key key = {NULL, use->pool, use->device ? use->device->number : 0};
    struct usage *pool_usage = gt_struct_map_find_or_add(&self->usages, &key);
    count(gt_struct_map_find_or_add(&self->rows, &key), use, place == 0, is_own);
    key.site = gt_sites_find(&self->sites, use->origin, NULL);
    struct usage *usage = gt_struct_map_find_or_add(&self->usages, &key);
    count(gt_struct_map_find_or_add(&self->rows, &key), use, place == 0, is_own);

    usage->pool_usage = pool_usage;
    pool_usage->pool_usage = pool_usage;
    update_peak(usage);
    usage->bytes += use->change == GT_ALLOCATED ? use->changed_bytes : -use->changed_bytes;
    /* The time that the filter keeps begins with whatever the last change before it left in use. */
    if (place < 0 || (place == 0 && use->bytes > pool_usage->peak_bytes)) {
        pool_usage->peak_bytes = use->bytes;
        pool_usage->peak_ns = place < 0 ? (uint64_t)filter->kept.start_ns : use->time_ns;
        pool_usage->peak_count++;
    }
}

/*
 * Adds one process's peak to a row, and returns the row. Where processes share a pool, their peaks
 * are added up, and the row shows the time of the first process's peak.
 */
static struct row *add_peak(struct memory *self, struct key key, uint64_t bytes, uint64_t time_ns) {
    struct row *row = gt_struct_map_find_or_add(&self->rows, &key);
    if (!row->peak_bytes) {
        row->peak_ns = gt_member_time(self->sites.member, time_ns);
    }
    row->peak_bytes += bytes;
    return row;
}

/*
 * A trace has only the peak of the whole run. That is also the peak of any time that contains it,
 * but the peak of another time is unknown, and so are the counts of any part of the run.
 */
static void add_tensors(void *state, const struct gt_tensors *tensors,
                        const struct gt_filter *filter) {
    struct memory *self = state;
    const struct gt_rec_tensor_totals *totals = &tensors->totals;
    const struct gt_rec_snapshot *peak = &tensors->peak.record;
    struct key key = {NULL, POOL_RESERVED, tensors->device->number};
    if (gt_filter_place(filter, totals->most_reserved_ns) == 0) {
        add_peak(self, key, totals->most_reserved_bytes, totals->most_reserved_ns);
    }
    if (gt_filter_place(filter, peak->host_ns) != 0) {
        self->advice = "tensors are known only at their peak, which the filter leaves out";
        return;
    }
    key.pool = POOL_TENSORS;
    struct row *row = add_peak(self, key, peak->bytes, peak->host_ns);
    if (!filter->has_period) {
        row->counts_tensors = true;
        row->allocations += totals->allocations;
        row->frees += totals->frees;
        row->allocated_bytes += totals->allocated_bytes;
    }
    uint64_t unlisted_bytes = peak->bytes;
    size_t position = 0;
    for (const struct gt_holder *holder;
         (holder = gt_next_item(&tensors->peak.holders, &position));) {
        key.site = gt_sites_find(&self->sites, holder->place, NULL);
        add_peak(self, key, holder->record.bytes, 0);
        unlisted_bytes = gt_saturating_sub(unlisted_bytes, holder->record.bytes);
    }
    key.site = &small_tensors;
    add_peak(self, key, unlisted_bytes, 0);
}

static void end_trace(void *state, const struct gt_trace *trace) {
    struct memory *self = state;
    (void)trace;
    for (size_t i = 0; i < self->usages.count; i++) {
        struct usage *usage = self->usages.items[i];
        update_peak(usage);
        add_peak(self, usage->key, usage->peak_bytes, usage->peak_ns);
    }
    gt_struct_map_free(&self->usages);
    self->usages = (struct gt_struct_map)GT_STRUCT_MAP(struct usage);
}

static int by_peak(const void *left, const void *right) {
    const struct row *a = *(struct row *const *)left;
    const struct row *b = *(struct row *const *)right;
    const int orders[] = {gt_compare(!b->key.site, !a->key.site),
                          gt_compare(a->key.pool, b->key.pool), gt_compare(a->key.gpu, b->key.gpu),
                          gt_compare(b->peak_bytes, a->peak_bytes),
                          gt_compare(b->allocated_bytes, a->allocated_bytes)};
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        if (orders[i]) {
            return orders[i];
        }
    }
    return a->key.site ? strcmp(a->key.site->text, b->key.site->text) : 0;
}

static void print_counts(const struct row *row, struct gt_table *table) {
    bool has_calls = row->key.pool < POOL_RESERVED;
    if (has_calls || row->counts_tensors) {
        gt_table_integer(table, row->allocations);
        gt_table_integer(table, row->frees);
        gt_table_integer(table, row->allocated_bytes);
    } else {
        gt_table_skip(table, 3);
    }
    if (has_calls) {
        gt_table_integer(table, row->call_ns);
        gt_table_integer(table, row->unfreed);
        gt_table_integer(table, row->unfreed_bytes);
    } else {
        gt_table_skip(table, 3);
    }
}

static void print_row(const struct row *row, struct gt_table *table) {
    static const char *const names[] = {
        [GT_POOL_DEVICE] = "Device",  [GT_POOL_MANAGED] = "Managed", [GT_POOL_PINNED] = "Pinned",
        [POOL_RESERVED] = "Reserved", [POOL_TENSORS] = "Tensors",
    };
    if (row->key.pool == GT_POOL_MANAGED || row->key.pool == GT_POOL_PINNED) {
        gt_table_text(table, names[row->key.pool]);
    } else {
        gt_table_printf(table, "%s %" PRIu64, names[row->key.pool], row->key.gpu);
    }
    gt_table_integer(table, row->peak_bytes);
    if (row->key.site) {
        gt_table_skip(table, 1);
    } else {
        gt_table_integer(table, row->peak_ns);
    }
    print_counts(row, table);
    gt_table_text(table, row->key.site ? row->key.site->text : "all");
}

static void print(void *state, struct gt_table *table) {
    struct memory *self = state;
    gt_struct_map_sort(&self->rows, by_peak);
    gt_table_begin(table, columns);
    for (size_t i = 0; i < self->rows.count; i++) {
        const struct row *row = self->rows.items[i];
        if (!row->peak_bytes && !row->allocations && !row->frees) {
            continue; /* the filter left out all of it */
        }
        print_row(row, table);
        gt_table_advise(table, row->key.site ? row->key.site->advice : NULL);
    }
    gt_table_advise(table, self->advice);
    gt_table_end(table);
}

const struct gt_report gt_memory = {
    .name = "memory",
    .title = "Memory",
    .row = "GPU's, managed and pinned memory, and for PyTorch's tensors and what it has reserved; "
           "and then for each call site that allocates in one",
    .wants_places = true,
    .create = create,
    .begin_trace = begin_trace,
    .memory = add_use,
    .tensors = add_tensors,
    .end_trace = end_trace,
    .print = print,
    .destroy = destroy,
};
