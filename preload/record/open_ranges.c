#include "preload/record/open_ranges.h"

#include <stdlib.h>

#include "formats/util/idmap.h"
#include "preload/record/names.h"
#include "preload/record/state.h"

/* Some programs never end their ranges, so the number that is tracked is limited. A range beyond
 * these limits is recorded only if it begins while the recording window is open. */
enum {
    MOST_PUSHED = 1 << 10,
    MOST_STARTED = 1 << 16,
};

/* The ranges that one thread has pushed in one domain. `depth` exceeds `capacity` if the innermost
 * ranges are not tracked. A popped slot keeps its text buffer for the next push. */
struct gt_range_stack {
    struct gt_range_stack *next;
    struct gt_domain *domain;
    size_t depth, capacity;
    struct gt_open_range *ranges;
};

struct started_range {
    struct gt_open_range range;
    struct gt_identity thread; /* a copy, since the range may outlive its thread */
};

static GT_THREAD_LOCAL struct gt_thread_ranges *current;
static pthread_once_t key_made = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;

/* gt_recording_lock guards the list of threads and the table of started ranges. */
static struct gt_thread_ranges *newest;
static struct gt_idmap started;

static void free_stack(struct gt_range_stack *stack) {
    for (size_t i = 0; i < stack->capacity; i++) {
        free(stack->ranges[i].text);
    }
    free(stack->ranges);
    free(stack);
}

static void on_thread_exit(void *value) {
    struct gt_thread_ranges *thread = value;
    gt_reentry_depth++;
    current = NULL;
    gt_identity_share(NULL);
    gt_recording_lock();
    if (thread->newer) {
        thread->newer->older = thread->older;
    } else {
        newest = thread->older;
    }
    if (thread->older) {
        thread->older->newer = thread->newer;
    }
    gt_names_end_thread(thread->identity.tid);
    gt_recording_unlock();
    gt_retire(thread->identity.id);
    for (struct gt_range_stack *stack; (stack = thread->stacks);) {
        thread->stacks = stack->next;
        free_stack(stack);
    }
    free(thread);
    gt_reentry_depth--;
}

static void make_key(void) {
    has_key = pthread_key_create(&key, on_thread_exit) == 0;
}

GT_COLD static void create_current(void) {
    if (!(current = calloc(1, sizeof *current))) {
        return;
    }
    gt_identity_share(&current->identity);
    pthread_once(&key_made, make_key);
    if (has_key) {
        pthread_setspecific(key, current);
    }
    gt_recording_lock();
    current->older = newest;
    if (newest) {
        newest->newer = current;
    }
    newest = current;
    gt_recording_unlock();
}

struct gt_thread_ranges *gt_open_ranges_own(void) {
    if (!current) {
        create_current();
    }
    return current;
}

/* Copies the annotation and its text into the range. Returns false when out of memory. */
static bool copy_annotation(struct gt_open_range *range, const struct gt_annotation *annotation) {
    struct gt_text text = annotation->record.text;
    if (text.size >= range->text_room) {
        free(range->text);
        range->text = malloc(2 * text.size + 1);
        range->text_room = range->text ? 2 * text.size + 1 : 0;
    }
    range->is_trigger = false;
    range->known = range->text;
    if (range->known) {
        range->annotation = *annotation;
        range->annotation.record.text.data = memcpy(range->text, text.data, text.size);
    }
    return range->known;
}

/* Finds or creates the thread's stack for the domain. Returns NULL when out of memory. */
static struct gt_range_stack *find_stack(struct gt_thread_ranges *thread,
                                         struct gt_domain *domain) {
    struct gt_range_stack *stack = thread->stacks;
    while (stack && stack->domain != domain) {
        stack = stack->next;
    }
    if (!stack && (stack = calloc(1, sizeof *stack))) {
        stack->domain = domain;
        stack->next = thread->stacks;
        thread->stacks = stack;
    }
    return stack;
}

GT_COLD static void grow(struct gt_range_stack *stack) {
    size_t capacity = stack->capacity ? 2 * stack->capacity : 8;
    struct gt_open_range *ranges =
        capacity <= MOST_PUSHED ? reallocarray(stack->ranges, capacity, sizeof *ranges) : NULL;
    if (ranges) {
        memset(ranges + stack->capacity, 0, (capacity - stack->capacity) * sizeof *ranges);
        stack->ranges = ranges;
        stack->capacity = capacity;
    }
}

struct gt_open_range *gt_open_ranges_push(struct gt_thread_ranges *thread,
                                          struct gt_annotation *push) {
    struct gt_range_stack *stack = find_stack(thread, push->domain);
    if (!stack) {
        push->record.range = GT_NO_DEPTH;
        return NULL;
    }
    size_t depth = push->record.range = stack->depth++;
    if (depth == stack->capacity) {
        grow(stack);
    }
    return depth < stack->capacity && copy_annotation(&stack->ranges[depth], push)
               ? &stack->ranges[depth]
               : NULL;
}

struct gt_open_range *gt_open_ranges_pop(struct gt_thread_ranges *thread,
                                         struct gt_annotation *pop) {
    struct gt_range_stack *stack = find_stack(thread, pop->domain);
    if (!stack || !stack->depth) {
        pop->record.range = GT_NO_DEPTH;
        return NULL;
    }
    size_t depth = pop->record.range = --stack->depth;
    return depth < stack->capacity ? &stack->ranges[depth] : NULL;
}

/* NVTX and ROCTx number their ranges independently, so the vendor is part of the key. */
static uint64_t key_of(const struct gt_annotation *annotation) {
    return annotation->record.range << 1 | (annotation->domain->vendor == GT_VENDOR_HIP);
}

static void free_started(struct started_range *kept) {
    if (kept) {
        free(kept->range.text);
        free(kept);
    }
}

struct gt_open_range *gt_open_ranges_start(const struct gt_thread_ranges *thread,
                                           const struct gt_annotation *start) {
    free_started(gt_idmap_take(&started, key_of(start)));
    struct started_range *kept = started.count < MOST_STARTED ? calloc(1, sizeof *kept) : NULL;
    if (!kept || !copy_annotation(&kept->range, start) ||
        !gt_idmap_put(&started, key_of(start), kept)) {
        free_started(kept);
        return NULL;
    }
    gt_identity_copy(&kept->thread, &thread->identity);
    return &kept->range;
}

bool gt_open_ranges_end(struct gt_annotation *end) {
    struct started_range *kept = gt_idmap_take(&started, key_of(end));
    bool is_trigger = kept && kept->range.is_trigger;
    if (kept) {
        end->domain = kept->range.annotation.domain;
    }
    free_started(kept);
    return is_trigger;
}

void gt_open_ranges_hold(void) {
    for (struct gt_thread_ranges *thread = newest; thread; thread = thread->older) {
        gt_spinlock_acquire(&thread->spinlock);
    }
}

void gt_open_ranges_release(void) {
    for (struct gt_thread_ranges *thread = newest; thread; thread = thread->older) {
        gt_spinlock_release(&thread->spinlock);
    }
}

struct listed {
    const struct gt_annotation *annotation;
    const struct gt_identity *thread;
};

/* Fills `list` with the open ranges and returns their number. If `list` is NULL, it only counts. */
static size_t list_open(struct listed *list) {
    size_t count = 0;
    for (struct gt_thread_ranges *thread = newest; thread; thread = thread->older) {
        for (const struct gt_range_stack *stack = thread->stacks; stack; stack = stack->next) {
            for (size_t i = 0; i < stack->depth && i < stack->capacity; i++) {
                if (list && stack->ranges[i].known) {
                    list[count] = (struct listed){&stack->ranges[i].annotation, &thread->identity};
                }
                count += stack->ranges[i].known;
            }
        }
    }
    for (size_t i = 0; i < started.capacity; i++) {
        const struct started_range *kept = started.slots[i].value;
        if (list && kept) {
            list[count] = (struct listed){&kept->range.annotation, &kept->thread};
        }
        count += kept != NULL;
    }
    return count;
}

static int by_age(const void *a, const void *b) {
    const struct gt_rec_annotation *first = &((const struct listed *)a)->annotation->record;
    const struct gt_rec_annotation *second = &((const struct listed *)b)->annotation->record;
    if (first->host_ns != second->host_ns) {
        return first->host_ns > second->host_ns ? 1 : -1;
    }
    return (first->range > second->range) - (first->range < second->range);
}

void gt_open_ranges_restate(uint64_t earliest_ns, gt_annotation_writer *write) {
    struct listed *list = calloc(list_open(NULL) + 1, sizeof *list);
    if (!list) {
        return;
    }
    size_t count = list_open(list);
    qsort(list, count, sizeof *list, by_age);
    for (size_t i = 0; i < count; i++) {
        struct gt_annotation annotation = *list[i].annotation;
        if (annotation.record.host_ns < earliest_ns) {
            annotation.record.host_ns = earliest_ns;
        }
        write(&annotation, list[i].thread);
    }
    free(list);
}

struct gt_identity *gt_open_ranges_find(uint64_t tid) {
    struct gt_thread_ranges *thread = newest;
    while (thread && thread->identity.tid != tid) {
        thread = thread->older;
    }
    return thread ? &thread->identity : NULL;
}

void gt_open_ranges_reset_after_fork(bool parent_recorded_them) {
    started = (struct gt_idmap){0};
    newest = current;
    if (current) {
        current->older = current->newer = NULL;
        gt_spinlock_release(&current->spinlock);
        gt_identity_share(&current->identity);
    }
    if (!current || !parent_recorded_them) {
        return;
    }
    for (struct gt_range_stack *stack = current->stacks; stack; stack = stack->next) {
        for (size_t i = 0; i < stack->capacity; i++) {
            stack->ranges[i].known = false;
        }
    }
}
