/* The state file has these lines, with numbers in decimal:
 *
 *   process ID UNTIL_NS SEEN_UNIX_S STEPS LAST_END_NS USUAL_NS UNBROKEN_NS, and both rings of steps
 *   counter VALUE IS_LISTED KEY     for each counter of that process
 *   end HASH                        of all the lines before it
 */
#include "tools/export/prometheus/counters.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/trace/record.h"
#include "tools/base/builder.h"
#include "tools/base/numbers.h"

enum {
    PROCESS_FIELDS = 6 + 2 * GT_LATEST_STEPS
};

struct gt_counter *gt_counters_get(struct gt_counters *counters, const char *name,
                                   const char *labels) {
    struct gt_builder text = {0};
    gt_builder_printf(&text, "%s%s", name, labels);
    const struct gt_name *key = gt_names_add(&counters->keys, text.data);
    gt_builder_free(&text);
    counters->items = gt_reserve(counters->items, &counters->capacity, key->index + 1,
                                 sizeof(struct gt_counter *));
    if (!counters->items[key->index]) {
        counters->items[key->index] = gt_alloc(sizeof(struct gt_counter));
        counters->items[key->index]->key = key->text;
    }
    return counters->items[key->index];
}

uint64_t gt_counter_follow(struct gt_counter *counter, uint64_t total) {
    counter->value = gt_saturating_add(counter->value, gt_saturating_sub(total, counter->followed));
    counter->followed = gt_max(counter->followed, total);
    return counter->value;
}

struct gt_counters *gt_counter_state_get(struct gt_counter_state *state, uint64_t id) {
    for (size_t i = 0; i < state->count; i++) {
        if (state->processes[i]->id == id) {
            return state->processes[i];
        }
    }
    struct gt_counters *counters = gt_alloc(sizeof *counters);
    counters->id = id;
    state->processes = gt_reserve(state->processes, &state->capacity, state->count + 1,
                                  sizeof(struct gt_counters *));
    return state->processes[state->count++] = counters;
}

static void free_counters(struct gt_counters *counters) {
    for (size_t i = 0; i < counters->keys.count; i++) {
        free(counters->items[i]);
    }
    gt_idmap_clear(&counters->rows, free);
    gt_names_free(&counters->keys);
    free(counters->items);
    free(counters);
}

void gt_counter_state_remove(struct gt_counter_state *state, struct gt_counters *counters) {
    for (size_t i = 0; i < state->count; i++) {
        if (state->processes[i] == counters) {
            state->processes[i] = state->processes[--state->count];
            free_counters(counters);
            return;
        }
    }
}

void gt_counter_state_free(struct gt_counter_state *state) {
    for (size_t i = 0; i < state->count; i++) {
        free_counters(state->processes[i]);
    }
    free(state->processes);
    *state = (struct gt_counter_state){0};
}

/* Returns a field of a "process" line, counting from the one after the id. */
static uint64_t *field_of(struct gt_counters *counters, size_t index) {
    struct gt_step_history *steps = &counters->steps;
    uint64_t *single[] = {&counters->until_ns, &counters->seen_unix_s, &steps->count,
                          &steps->last_end_ns, &steps->usual_ns,       &steps->unbroken_ns};
    if (index < sizeof single / sizeof *single) {
        return single[index];
    }
    index -= sizeof single / sizeof *single;
    return index < GT_LATEST_STEPS ? &steps->latest_ns[index]
                                   : &steps->latest_active_ns[index - GT_LATEST_STEPS];
}

void gt_counter_state_write(const struct gt_counter_state *state, FILE *file) {
    struct gt_builder text = {0};
    for (size_t i = 0; i < state->count; i++) {
        struct gt_counters *counters = state->processes[i];
        gt_builder_printf(&text, "process %" PRIu64, counters->id);
        for (size_t field = 0; field < PROCESS_FIELDS; field++) {
            gt_builder_printf(&text, " %" PRIu64, *field_of(counters, field));
        }
        gt_builder_put(&text, "\n");
        for (size_t j = 0; j < counters->keys.count; j++) {
            const struct gt_counter *counter = counters->items[j];
            gt_builder_printf(&text, "counter %" PRIu64 " %d %s\n", counter->value,
                              counter->is_listed, counter->key);
        }
    }
    fprintf(file, "%send %" PRIu64 "\n", gt_builder_text(&text),
            gt_hash_bytes(GT_HASH_START, gt_builder_text(&text), text.size));
    gt_builder_free(&text);
}

/* Moves `*at` past `word` if the text there begins with it. */
static bool skip(char **at, const char *word) {
    bool matches = strncmp(*at, word, strlen(word)) == 0;
    *at += matches ? strlen(word) : 0;
    return matches;
}

static uint64_t take_number(char **at) {
    return strtoull(*at, at, 10);
}

bool gt_counter_state_read(struct gt_counter_state *state, FILE *file) {
    struct gt_counters *counters = NULL;
    uint64_t hash = GT_HASH_START;
    bool is_whole = false;
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; (size = getline(&line, &capacity, file)) > 0;) {
        uint64_t earlier_hash = hash;
        hash = gt_hash_bytes(hash, line, (size_t)size);
        line[size - 1] = '\0';
        char *at = line;
        if (skip(&at, "process ")) {
            counters = gt_counter_state_get(state, take_number(&at));
            for (size_t field = 0; field < PROCESS_FIELDS; field++) {
                *field_of(counters, field) = take_number(&at);
            }
        } else if (counters && skip(&at, "counter ")) {
            uint64_t value = take_number(&at);
            bool is_listed = take_number(&at);
            skip(&at, " ");
            struct gt_counter *counter = gt_counters_get(counters, at, "");
            counter->value = value;
            counter->is_listed = is_listed;
        } else {
            is_whole = skip(&at, "end ") && take_number(&at) == earlier_hash;
            break;
        }
    }
    free(line);
    if (!is_whole) {
        gt_counter_state_free(state);
    }
    return is_whole;
}
