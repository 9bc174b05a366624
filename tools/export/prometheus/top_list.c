#include "tools/export/prometheus/top_list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define OTHER "(other)"
/* A name's score is its time, in which what is this long ago counts half. */
#define HALF_LIFE_NS 300e9

enum {
    /* A name needs this many times the score of the weakest on the list to take its place, so that
     * two names of about equal weight do not take turns. */
    MARGIN = 2,
    /* Prometheus keeps every series that it has seen. So a list takes no new names once it has had
     * this many times its length. */
    NAMES_PER_PLACE = 5,
};

/* What is known of a row of the monitor. */
struct row {
    struct gt_amount total, growth;
    double score;
    bool is_in_table;
    /* Its time. NULL until the name is known to have a counter. Several rows may have one counter,
     * since a name with escapes can be spelt like another. */
    struct gt_counter *counter;
    char labels[];
};

/* One update of one list. */
struct update {
    const struct gt_top_list *list;
    struct gt_counters *counters;
    struct gt_builder other_labels;
    struct gt_counter **known; /* the times of the names that have ever been on the list */
    size_t known_count, known_capacity;
};

static const char *labels_of(const struct update *update, const struct gt_counter *time) {
    return time->key + strlen(gt_family_name(update->list->time_family));
}

static void make_labels(struct gt_builder *labels, const struct gt_top_list *list,
                        const char *name) {
    gt_builder_put(labels, list->gpu_label);
    gt_label_add(labels, list->label, name);
}

static void add_known(struct update *update, struct gt_counter *counter) {
    update->known = gt_reserve(update->known, &update->known_capacity, update->known_count + 1,
                               sizeof(struct gt_counter *));
    update->known[update->known_count++] = counter;
    counter->score = 0;
}

static void find_known(struct update *update) {
    struct gt_builder start = {0};
    gt_builder_printf(&start, "%s%s,", gt_family_name(update->list->time_family),
                      update->list->gpu_label);
    for (size_t i = 0; i < update->counters->keys.count; i++) {
        struct gt_counter *counter = update->counters->items[i];
        if (strncmp(counter->key, start.data, start.size) == 0 &&
            strcmp(labels_of(update, counter), update->other_labels.data) != 0) {
            add_known(update, counter);
        }
    }
    gt_builder_free(&start);
}

static struct gt_counter *known_counter(const struct update *update, const char *labels) {
    for (size_t i = 0; i < update->known_count; i++) {
        if (strcmp(labels_of(update, update->known[i]), labels) == 0) {
            return update->known[i];
        }
    }
    return NULL;
}

static struct row *update_row(struct update *update, const struct gt_live_row *live, double decay) {
    struct row *row = gt_idmap_get(&update->counters->rows, live->serial);
    if (!row) {
        struct gt_builder labels = {0};
        make_labels(&labels, update->list, live->name);
        row = gt_item_for(&update->counters->rows, live->serial, sizeof *row + labels.size + 1);
        memcpy(row->labels, labels.data, labels.size);
        row->counter = known_counter(update, row->labels);
        gt_builder_free(&labels);
    }
    row->growth = (struct gt_amount){gt_saturating_sub(live->total.count, row->total.count),
                                     gt_saturating_sub(live->total.ns, row->total.ns)};
    row->total.count += row->growth.count;
    row->total.ns += row->growth.ns;
    /* The count ranks work that has no times. */
    row->score = row->score * decay + (double)row->growth.ns + (double)row->growth.count;
    row->is_in_table = true;
    if (row->counter) {
        row->counter->score += row->score;
    }
    return row;
}

static int highest_score_first(const void *a, const void *b) {
    const struct row *left = *(struct row *const *)a;
    const struct row *right = *(struct row *const *)b;
    return left->score != right->score ? (left->score < right->score ? 1 : -1)
                                       : strcmp(left->labels, right->labels);
}

/* Returns the weakest name on the list, or NULL, and how many names are on it. */
static struct gt_counter *find_weakest(const struct update *update, size_t *listed) {
    struct gt_counter *weakest = NULL;
    *listed = 0;
    for (size_t i = 0; i < update->known_count; i++) {
        struct gt_counter *counter = update->known[i];
        *listed += counter->is_listed;
        if (counter->is_listed && (!weakest || counter->score < weakest->score)) {
            weakest = counter;
        }
    }
    return weakest;
}

/* `rows` have the highest score first. */
static void choose(struct update *update, struct row **rows, size_t count) {
    size_t length = update->list->length;
    size_t listed;
    struct gt_counter *weakest;
    /* The list may have been longer in an earlier command. */
    while ((weakest = find_weakest(update, &listed)) && listed > length) {
        weakest->is_listed = false;
    }
    for (size_t i = 0; i < count && rows[i]->score > 0; i++) {
        struct row *row = rows[i];
        bool is_full = listed == length;
        if (is_full && (!weakest || row->score <= MARGIN * weakest->score)) {
            break;
        }
        if (!row->counter) {
            row->counter = known_counter(update, row->labels);
        }
        if (!row->counter && update->known_count < NAMES_PER_PLACE * length &&
            strcmp(row->labels, update->other_labels.data) != 0) {
            row->counter = gt_counters_get(update->counters,
                                           gt_family_name(update->list->time_family), row->labels);
            add_known(update, row->counter);
            row->counter->score = row->score;
        }
        if (row->counter && !row->counter->is_listed) {
            if (is_full) {
                weakest->is_listed = false;
            }
            row->counter->is_listed = true;
            weakest = find_weakest(update, &listed);
        }
    }
}

static struct gt_counter *counter_of(const struct update *update, enum gt_family family,
                                     const char *labels) {
    return gt_counters_get(update->counters, gt_family_name(family), labels);
}

/* Gives "(other)" what the table's total has grown by, less the `listed` part of that. */
static void add_other(const struct update *update, enum gt_family family, uint64_t total,
                      uint64_t listed, struct gt_exposition *out) {
    struct gt_counter *other = counter_of(update, family, update->other_labels.data);
    other->followed = gt_saturating_add(other->followed, listed);
    gt_exposition_add(out, family, update->other_labels.data, gt_counter_follow(other, total));
}

void gt_top_list_update(const struct gt_top_list *list, const struct gt_live_table *table,
                        struct gt_counters *counters, struct gt_exposition *out) {
    struct update update = {.list = list, .counters = counters};
    make_labels(&update.other_labels, list, OTHER);
    find_known(&update);
    double decay = exp2(-(double)list->passed_ns / HALF_LIFE_NS);
    struct row **rows = gt_alloc((table->count + 1) * sizeof(struct row *));
    for (size_t i = 0; i < table->count; i++) {
        rows[i] = update_row(&update, table->rows[i], decay);
    }
    qsort(rows, table->count, sizeof(struct row *), highest_score_first);
    choose(&update, rows, table->count);

    struct gt_amount listed = {0};
    for (size_t i = 0; i < table->count; i++) {
        struct gt_counter *time = rows[i]->counter;
        if (time && time->is_listed) {
            struct gt_counter *count = counter_of(&update, list->count_family, rows[i]->labels);
            time->value = gt_saturating_add(time->value, rows[i]->growth.ns);
            count->value = gt_saturating_add(count->value, rows[i]->growth.count);
            listed.ns += rows[i]->growth.ns;
            listed.count += rows[i]->growth.count;
        }
    }
    for (size_t i = 0; i < update.known_count; i++) {
        if (update.known[i]->is_listed) {
            const char *labels = labels_of(&update, update.known[i]);
            gt_exposition_add(out, list->time_family, labels, update.known[i]->value);
            gt_exposition_add(out, list->count_family, labels,
                              counter_of(&update, list->count_family, labels)->value);
        }
    }
    add_other(&update, list->time_family, table->total.ns, listed.ns, out);
    add_other(&update, list->count_family, table->total.count, listed.count, out);
    free(rows);
    free(update.known);
    gt_builder_free(&update.other_labels);
}

static bool free_if_gone(void *value, void *user) {
    (void)user;
    bool is_gone = !((struct row *)value)->is_in_table;
    if (is_gone) {
        free(value);
    }
    return is_gone;
}

void gt_top_lists_sweep(struct gt_counters *counters) {
    gt_idmap_remove_if(&counters->rows, free_if_gone, NULL);
    size_t position = 0;
    for (struct row *row; (row = gt_next_item(&counters->rows, &position));) {
        row->is_in_table = false;
    }
}
