/* The nsys rules that list the periods in which a GPU did nothing (gpu_gaps) or little
 * (gpu_time_util), between its first operation and its last.
 *
 * Untimed work counts with its inferred span. Time outside the recording windows does not count. */
#include <math.h>
#include <stdlib.h>

#include "tools/analyze/nsys/rules.h"
#include "tools/base/numbers.h"
#include "tools/base/sorter.h"
#include "tools/base/struct_map.h"

enum {
    RUN_ROWS = 1 << 17
};

#define INTERVAL_COLUMNS                                                                \
    {"Duration", GT_COLUMN_TIME}, {"Start", GT_COLUMN_TIME}, {"PID", GT_COLUMN_NUMBER}, \
        {"Device ID", GT_COLUMN_NUMBER}, {                                              \
        "Context ID", GT_COLUMN_NUMBER                                                  \
    }

static const struct gt_column gap_columns[] = {{"Row#", GT_COLUMN_NUMBER}, INTERVAL_COLUMNS, {0}};
static const struct gt_column use_columns[] = {
    {"Row#", GT_COLUMN_NUMBER}, {"In-Use (%)", GT_COLUMN_NUMBER}, INTERVAL_COLUMNS, {0}};

/* One process's use of one GPU. */
struct user {
    struct {
        uint64_t pid, gpu;
    } key;
    const struct gt_member *member;
    uint64_t context;
    uint64_t first_ns, last_ns;
    uint64_t busy_until_ns;
    bool is_unknown; /* work of unknown length may last beyond `busy_until_ns` */
    bool has_inferred, has_unknown;
    size_t next_break; /* the first of state.breaks that may still concern it */
    double *busy_ns;   /* busy time in each of N equal periods, which nsys calls chunks */
};

/* Either an operation's span, or a period to list with the percentage of it that was in use. */
struct interval {
    uint64_t start_ns, end_ns;
    struct user *user;
    double percent;
    bool is_unknown; /* an operation that has no duration */
};

/* A period in which a process was not recording. */
struct recording_break {
    const struct gt_member *member;
    uint64_t start_ns, end_ns;
};

struct state {
    struct gt_rule_arguments limits;
    const struct gt_member *member;
    struct gt_struct_map users;
    struct gt_sorter *ops, *found;
    struct recording_break *breaks; /* those of one process are together, and in order */
    size_t break_count, break_capacity, first_break;
};

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    (void)naming;
    struct state *self = gt_alloc(sizeof *self);
    self->users = (struct gt_struct_map)GT_STRUCT_MAP(struct user);
    self->ops = gt_sorter_new(spill, sizeof(struct interval), RUN_ROWS);
    self->found = gt_sorter_new(spill, sizeof(struct interval), RUN_ROWS);
    return self;
}

static void destroy(void *state) {
    struct state *self = state;
    for (size_t i = 0; i < self->users.count; i++) {
        free(((struct user *)self->users.items[i])->busy_ns);
    }
    gt_struct_map_free(&self->users);
    gt_sorter_free(self->ops);
    gt_sorter_free(self->found);
    free(self->breaks);
    free(self);
}

static void limit(void *self, const struct gt_rule_arguments *limits) {
    ((struct state *)self)->limits = *limits;
}

static void begin_trace(void *state, const struct gt_member *member) {
    struct state *self = state;
    self->member = member;
    self->first_break = self->break_count;
}

static void add_window(void *state, bool opened, uint64_t time_ns) {
    struct state *self = state;
    uint64_t at_ns = gt_member_time(self->member, time_ns);
    if (!opened) {
        self->breaks = gt_reserve(self->breaks, &self->break_capacity, self->break_count + 1,
                                  sizeof *self->breaks);
        self->breaks[self->break_count++] = (struct recording_break){self->member, at_ns, at_ns};
    } else if (self->break_count > self->first_break) {
        self->breaks[self->break_count - 1].end_ns = at_ns;
    }
}

/* Returns the user's first break that overlaps a period, or NULL. `from_ns` must never go back. */
static const struct recording_break *break_in(const struct state *self, struct user *user,
                                              uint64_t from_ns, uint64_t to_ns) {
    for (; user->next_break < self->break_count; user->next_break++) {
        const struct recording_break *next = &self->breaks[user->next_break];
        if (next->member != user->member || next->end_ns > from_ns) {
            return next->member == user->member && next->start_ns < to_ns ? next : NULL;
        }
    }
    return NULL;
}

static uint64_t recorded_ns(const struct state *self, struct user *user, uint64_t from_ns,
                            uint64_t to_ns) {
    uint64_t ns = 0;
    for (const struct recording_break *next;
         from_ns < to_ns && (next = break_in(self, user, from_ns, to_ns)); from_ns = next->end_ns) {
        ns += gt_saturating_sub(next->start_ns, from_ns);
    }
    return ns + gt_saturating_sub(to_ns, from_ns);
}

static void add_op(void *state, const struct gt_op *op) {
    struct state *self = state;
    if (op->quality == GT_IN_GRAPH) {
        return;
    }
    const uint64_t key[] = {self->member->number, op->stream->context->device->number};
    struct user *user = gt_struct_map_find_or_add(&self->users, key);
    const struct interval interval = {.start_ns = gt_member_time(self->member, gt_op_start_ns(op)),
                                      .end_ns = gt_member_time(self->member, gt_op_end_ns(op)),
                                      .user = user,
                                      .is_unknown = !gt_op_is_on_timeline(op)};
    *(struct interval *)gt_sorter_add(self->ops) = interval;
    user->member = self->member;
    user->next_break = self->first_break;
    user->has_unknown |= interval.is_unknown;
    if (interval.is_unknown) {
        return;
    }
    user->has_inferred |= !gt_op_has_span(op);
    if (!user->last_ns || interval.start_ns < user->first_ns) {
        user->first_ns = interval.start_ns;
        user->context = op->stream->context->number;
    }
    user->last_ns = gt_max(user->last_ns, interval.end_ns);
}

static int by_start(const void *left, const void *right) {
    const struct interval *a = left;
    const struct interval *b = right;
    int order = (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
    return order ? order : b->is_unknown - a->is_unknown;
}

static int worst_first(const void *left, const void *right) {
    const struct interval *a = left;
    const struct interval *b = right;
    if (a->percent != b->percent) {
        return a->percent < b->percent ? -1 : 1;
    }
    if (a->end_ns - a->start_ns != b->end_ns - b->start_ns) {
        return a->end_ns - a->start_ns > b->end_ns - b->start_ns ? -1 : 1;
    }
    return by_start(a, b);
}

static void print_found(struct state *self, struct gt_table *table,
                        const struct gt_column *columns) {
    if (!gt_sorter_sort(self->found, worst_first, NULL, NULL)) {
        return;
    }
    gt_table_begin(table, columns);
    const struct interval *interval;
    for (uint64_t count = 0;
         count < (uint64_t)self->limits.rows && (interval = gt_sorter_next(self->found)); count++) {
        gt_table_integer(table, count + 1);
        enum gt_certainty certainty = interval->user->has_inferred ? GT_ESTIMATE : GT_CERTAIN;
        if (columns == use_columns) {
            gt_table_qualify(table, interval->user->has_unknown ? GT_AT_LEAST : certainty);
            gt_table_real(table, interval->percent);
        }
        gt_table_qualify(table, certainty);
        gt_table_integer(table, interval->end_ns - interval->start_ns);
        gt_table_integer(table, interval->start_ns);
        gt_table_integer(table, interval->user->key.pid);
        gt_table_integer(table, interval->user->key.gpu);
        gt_table_integer(table, interval->user->context);
    }
    gt_table_end(table);
}

static void print_gaps(void *state, struct gt_table *table) {
    struct state *self = state;
    bool sorted = gt_sorter_sort(self->ops, by_start, NULL, NULL);
    for (const struct interval *op; sorted && (op = gt_sorter_next(self->ops));) {
        struct user *user = op->user;
        /* After a break, the GPU may be running work that the trace lacks. */
        const struct recording_break *next =
            break_in(self, user, user->busy_until_ns, op->start_ns);
        uint64_t end_ns = next ? next->start_ns : op->start_ns;
        if (user->busy_until_ns && !user->is_unknown && end_ns > user->busy_until_ns &&
            end_ns - user->busy_until_ns >= (uint64_t)self->limits.gap_ns) {
            *(struct interval *)gt_sorter_add(self->found) =
                (struct interval){.start_ns = user->busy_until_ns, .end_ns = end_ns, .user = user};
        }
        user->is_unknown = op->is_unknown;
        user->busy_until_ns = op->end_ns > user->busy_until_ns ? op->end_ns : user->busy_until_ns;
    }
    print_found(self, table, gap_columns);
}

static uint64_t chunk_ns(const struct state *self, const struct user *user) {
    uint64_t chunks = (uint64_t)self->limits.chunks;
    return user->last_ns > user->first_ns ? (user->last_ns - user->first_ns + chunks - 1) / chunks
                                          : 1;
}

static void add_to_chunks(const struct state *self, const struct interval *op) {
    struct user *user = op->user;
    uint64_t size_ns = chunk_ns(self, user);
    if (!user->busy_ns) {
        user->busy_ns = gt_alloc((size_t)self->limits.chunks * sizeof *user->busy_ns);
    }
    for (uint64_t at_ns = op->start_ns, next_ns; at_ns < op->end_ns; at_ns = next_ns) {
        uint64_t chunk = (at_ns - user->first_ns) / size_ns;
        next_ns = user->first_ns + (chunk + 1) * size_ns;
        user->busy_ns[chunk] += (double)((next_ns < op->end_ns ? next_ns : op->end_ns) - at_ns);
    }
}

/* Finds the periods (nsys's "chunks") in which the GPU's use was below the threshold, and adds them
 * to self->found. Adjacent periods are merged into one row. */
static void find_quiet_chunks(struct state *self, struct user *user) {
    uint64_t size_ns = chunk_ns(self, user);
    struct interval run = {.start_ns = user->first_ns, .end_ns = user->first_ns, .user = user};
    double run_busy_ns = 0;
    double run_ns = 0;
    for (size_t chunk = 0; user->busy_ns && run.end_ns < user->last_ns; chunk++) {
        uint64_t end_ns =
            run.end_ns + size_ns < user->last_ns ? run.end_ns + size_ns : user->last_ns;
        double ns = (double)recorded_ns(self, user, run.end_ns, end_ns);
        bool is_quiet = 100 * user->busy_ns[chunk] < (double)self->limits.threshold * ns;
        if (is_quiet) {
            run.end_ns = end_ns;
            run_busy_ns += user->busy_ns[chunk];
            run_ns += ns;
        }
        if ((!is_quiet || end_ns == user->last_ns) && run.end_ns > run.start_ns) {
            run.percent = round(1000 * run_busy_ns / run_ns) / 10;
            *(struct interval *)gt_sorter_add(self->found) = run;
        }
        if (!is_quiet) {
            run.start_ns = run.end_ns = end_ns;
            run_busy_ns = run_ns = 0;
        }
    }
}

static void print_use(void *state, struct gt_table *table) {
    struct state *self = state;
    bool sorted = gt_sorter_sort(self->ops, by_start, NULL, NULL);
    for (const struct interval *op; sorted && (op = gt_sorter_next(self->ops));) {
        add_to_chunks(self, op);
    }
    for (size_t i = 0; i < self->users.count; i++) {
        find_quiet_chunks(self, self->users.items[i]);
    }
    print_found(self, table, use_columns);
}

#define RULE(...)                                                                           \
    {                                                                                       \
        .infers_spans = true, .create = create, .limit = limit, .begin_trace = begin_trace, \
        .op = add_op, .window = add_window, .destroy = destroy, __VA_ARGS__                 \
    }

const struct gt_report gt_gpu_gaps =
    RULE(.name = "gpu_gaps", .title = "GPU Gaps", .print = print_gaps);
const struct gt_report gt_gpu_time_util =
    RULE(.name = "gpu_time_util", .title = "GPU Time Utilization", .print = print_use);
