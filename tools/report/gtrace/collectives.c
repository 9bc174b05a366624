/* The collectives report: the calls of NCCL and RCCL by communicator, kind, size and site, with
 * their time divided into waiting and transferring (tools/collectives/times.h). */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/collectives/times.h"
#include "tools/collectives/words.h"
#include "tools/report/cells.h"
#include "tools/report/report.h"

static const struct gt_column columns[] = {
    {"Communicator", GT_COLUMN_TEXT},
    {"Ranks", GT_COLUMN_TEXT},
    {"Kind", GT_COLUMN_TEXT},
    {"Type", GT_COLUMN_TEXT},
    {"Size (B)", GT_COLUMN_NUMBER},
    {"Calls", GT_COLUMN_NUMBER},
    {"Bytes", GT_COLUMN_MEMORY},
    {"GPU Time", GT_COLUMN_TIME},
    {"Wait", GT_COLUMN_TIME},
    {"Transfer", GT_COLUMN_TIME},
    {"Alg BW", GT_COLUMN_THROUGHPUT},
    {"Bus BW", GT_COLUMN_THROUGHPUT},
    {"Hidden (%)", GT_COLUMN_NUMBER},
    {"Site", GT_COLUMN_TEXT},
    {0},
};

struct collectives {
    struct gt_sites sites;
    struct gt_collective_times times;
    size_t printed; /* with --per-rank, the rows of the earlier processes */
};

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    (void)naming;
    (void)spill;
    return gt_alloc(sizeof(struct collectives));
}

static void destroy(void *state) {
    struct collectives *self = state;
    gt_collective_times_free(&self->times);
    gt_sites_free(&self->sites);
    free(self);
}

static int by_time(const void *left, const void *right) {
    const struct gt_collective_row *a = *(struct gt_collective_row *const *)left;
    const struct gt_collective_row *b = *(struct gt_collective_row *const *)right;
    if (a->key.member != b->key.member) {
        return gt_compare(a->key.member->index, b->key.member->index);
    }
    if (a->gpu_ns != b->gpu_ns) {
        return a->gpu_ns > b->gpu_ns ? -1 : 1;
    }
    int order = gt_compare(b->bytes, a->bytes);
    order = order ? order
                  : gt_compare(a->key.comm ? a->key.comm->index : SIZE_MAX,
                               b->key.comm ? b->key.comm->index : SIZE_MAX);
    order = order ? order : memcmp(&a->key.kind, &b->key.kind, 4 * sizeof a->key.kind);
    return order ? order : strcmp(a->key.site->text, b->key.site->text);
}

static bool read_job(void *state, struct gt_job *job, struct gt_filter *filter, bool per_rank,
                     struct gt_error *error) {
    struct collectives *self = state;
    self->times = (struct gt_collective_times){.log = {.sites = &self->sites, .filter = filter},
                                               .per_rank = per_rank};
    if (!gt_collective_times_read(&self->times, job, error)) {
        return false;
    }
    gt_struct_map_sort(&self->times.rows, by_time);
    return true;
}

/* The job's ranks tell a user which communicator it is. */
static void print_ranks(const struct gt_comm *comm, struct gt_table *table) {
    struct gt_builder text = {0};
    uint64_t *numbers = gt_alloc(comm->traced_count * sizeof *numbers);
    bool has_job_ranks = true;
    for (size_t i = 0; i < comm->traced_count; i++) {
        has_job_ranks &= comm->traced[i]->member->rank >= 0 && !comm->traced[i]->has_twin;
    }
    for (size_t i = 0; i < comm->traced_count; i++) {
        const struct gt_comm_rank *end = comm->traced[i];
        numbers[i] = has_job_ranks ? (uint64_t)end->member->rank : end->rank;
    }
    gt_add_numbers(&text, numbers, comm->traced_count);
    if (comm->traced_count < comm->ranks) {
        gt_builder_printf(&text, " (%zu of %" PRIu32 ")", comm->traced_count, comm->ranks);
    }
    gt_table_text(table, gt_builder_text(&text));
    gt_builder_free(&text);
    free(numbers);
}

static void print_recorded_key(const struct gt_collective_row *row, struct gt_table *table) {
    const struct gt_collective_key *key = &row->key;
    gt_table_text(table, gt_comm_name(key->comm->identity).text);
    print_ranks(key->comm, table);
    gt_table_text(table, gt_collective_kind_name(key->kind));
    gt_table_text(table, gt_collective_type_name((uint32_t)key->data_type));
    if (!key->member && key->comm->traced_count > 1) {
        gt_table_advise(table, "collectives are summed over the ranks, so one all-reduce of four "
                               "ranks is four calls; --per-rank gives each process's own");
    }
    if (key->is_merged) {
        gt_table_advise(table, "collectives of many sizes share rows: each row has the sizes "
                               "between two powers of 2, and its Size is their mean");
    }
    gt_table_integer(table, key->is_merged ? row->bytes / row->calls : key->bytes);
}

static void print_unrecorded_key(const struct gt_collective_key *key, struct gt_table *table) {
    gt_table_skip(table, 2);
    gt_table_text(table, key->kind == GT_COLLECTIVE_SEND ? "SendRecv"
                                                         : gt_collective_kind_name(key->kind));
    gt_table_text(table, key->data_type == UINT32_MAX
                             ? ""
                             : gt_collective_type_name((uint32_t)key->data_type));
    gt_table_skip(table, 1);
}

static const char *why_unknown(const struct gt_comm *comm) {
    return !comm ? "rows without a communicator have only what kernels' names show: their calls "
                   "were not recorded, as when NCCL is linked statically"
           : !comm->identity
               ? "a communicator is unknown, so its waits cannot be told from its transfers: "
                 "gtrace did not see it made"
           : comm->traced_count < comm->ranks
               ? "a wait can be told from a transfer only with the traces of all the "
                 "communicator's ranks: any of the time may be a wait for one that is missing"
               : "some collectives have no transfer time: none like them was timed in all of its "
                 "ranks";
}

static void print_time(struct gt_table *table, bool is_known, enum gt_certainty certainty,
                       double ns) {
    gt_table_qualify(table, is_known ? certainty : GT_CERTAIN);
    gt_cell_if(table, is_known, (uint64_t)fmin(round(ns), 0x1p63));
}

static void print_ratio(struct gt_table *table, bool is_known, enum gt_certainty certainty,
                        double ratio) {
    gt_table_qualify(table, is_known ? certainty : GT_CERTAIN);
    gt_table_real(table, is_known ? ratio : NAN);
}

static void print_row(const struct gt_collective_row *row, struct gt_table *table) {
    const struct gt_comm *comm = row->key.comm;
    uint64_t gpu_ns = (uint64_t)fmin(row->gpu_ns, 0x1p63);
    enum gt_certainty of_mean = gt_coverage_of_mean(&row->coverage, row->calls, gpu_ns);
    enum gt_certainty of_total = gt_coverage_of_total(&row->coverage, row->calls, gpu_ns);
    enum gt_certainty of_rate = row->estimated || row->unknown ? GT_ESTIMATE : of_mean;
    enum gt_certainty of_split = row->unknown || row->coverage.missing ? GT_AT_LEAST : of_rate;
    bool has_transfer = row->moving_ns > 0;
    if (comm) {
        print_recorded_key(row, table);
    } else {
        print_unrecorded_key(&row->key, table);
    }
    gt_table_integer(table, row->calls);
    gt_cell_if(table, comm, row->bytes);
    print_time(table, row->coverage.missing < row->calls, of_total, row->gpu_ns);
    print_time(table, has_transfer || row->wait_ns >= 1, of_split, row->wait_ns);
    print_time(table, has_transfer, of_split, row->transfer_ns);
    print_ratio(table, has_transfer, of_rate, 1e9 * row->algorithm_bytes / fmax(row->moving_ns, 1));
    print_ratio(table, has_transfer, of_rate, 1e9 * row->bus_bytes / fmax(row->moving_ns, 1));
    print_ratio(table, row->spanned_ns > 0, of_mean,
                100 * row->hidden_ns / fmax(row->spanned_ns, 1));
    gt_table_text(table, row->key.site->text);
    gt_table_advise(table, row->unknown ? why_unknown(comm) : NULL);
    gt_table_advise(table, row->key.site->advice);
}

static void print(void *state, struct gt_table *table) {
    struct collectives *self = state;
    const struct gt_struct_map *rows = &self->times.rows;
    gt_table_begin(table, columns);
    for (; self->printed < rows->count; self->printed++) {
        const struct gt_collective_row *row = rows->items[self->printed];
        if (table->part && row->key.member->index != table->part->index) {
            break;
        }
        if (row->calls) {
            print_row(row, table);
        }
    }
    gt_table_end(table);
}

const struct gt_report gt_collectives_report = {
    .name = "collectives",
    .title = "Collectives",
    .row = "communicator, kind, type and size of NCCL's or RCCL's collectives, at each call site",
    .counts_kernels = true,
    .create = create,
    .read_job = read_job,
    .print = print,
    .destroy = destroy,
};
