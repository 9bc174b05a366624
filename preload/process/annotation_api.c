#include "preload/process/annotation_api.h"

#include <errno.h>
#include <limits.h>

#include "preload/base/config.h"
#include "preload/gpu/stream.h"
#include "preload/process/lifecycle.h"
#include "preload/record/names.h"
#include "preload/record/pending_records.h"
#include "preload/record/window.h"

struct visit {
    struct gt_thread_ranges *self;
    int saved_errno;
    bool locked; /* it has the journal's lock */
};

static bool enter(struct visit *visit) {
    if (gt_reentry_depth) {
        return false;
    }
    gt_reentry_depth++;
    visit->saved_errno = errno;
    visit->locked = false;
    if (GT_LOAD_RELAXED(gt_phase) != GT_PHASE_RECORDING) {
        gt_lifecycle_annotated();
    }
    if (!(visit->self = gt_open_ranges_own())) {
        errno = visit->saved_errno;
        gt_reentry_depth--;
    }
    return visit->self;
}

static void lock(struct visit *visit) {
    if (!visit->locked) {
        gt_recording_lock();
        visit->locked = true;
    }
}

static void unlock(struct visit *visit) {
    if (visit->locked) {
        gt_recording_unlock();
        visit->locked = false;
    }
}

static void leave(struct visit *visit) {
    unlock(visit);
    errno = visit->saved_errno;
    gt_reentry_depth--;
}

/* Takes the latch, so that the annotation falls wholly on one side of any change of the window. */
static void stamp(struct visit *visit, struct gt_annotation *annotation,
                  enum gt_annotation_kind kind) {
    annotation->record.kind = kind;
    for (;;) {
        if (!gt_recording_is_live || kind == GT_ANNOTATION_START || kind == GT_ANNOTATION_END) {
            lock(visit);
            gt_window_make_room();
        }
        gt_spinlock_acquire(&visit->self->latch);
        annotation->record.host_ns = gt_now_ns();
        if (annotation->record.host_ns < GT_LOAD_RELAXED(gt_window.due_ns)) {
            return;
        }
        gt_spinlock_release(&visit->self->latch);
        unlock(visit);
        gt_window_poll(annotation->record.host_ns);
    }
}

static void put_in_own_buffer(const struct gt_annotation *annotation) {
    struct gt_thread *thread = gt_thread_current();
    if (!thread) {
        return;
    }
    struct gt_record record;
    record.type = GT_REC_ANNOTATION;
    record.annotation = annotation->record;
    record.annotation.thread = thread->id;
    record.annotation.domain = gt_domain_id(annotation->domain);
    if (!gt_queue_put(thread->queue, record.annotation.host_ns, &record, 1)) {
        thread->queue->buffer->lost++;
    }
}

/* Gives the latch back. */
static void record(const struct visit *visit, const struct gt_annotation *annotation) {
    if (GT_LOAD_RELAXED(gt_window.open_until_ns) && gt_config.annotates &&
        GT_LOAD_RELAXED(gt_phase) != GT_PHASE_OVER && annotation->record.range != GT_NO_DEPTH) {
        if (GT_LOAD_RELAXED(gt_recording_is_live)) {
            put_in_own_buffer(annotation);
        } else {
            gt_pending_records_put_annotation(annotation, &visit->self->identity);
        }
    }
    gt_spinlock_release(&visit->self->latch);
}

/* A window that this opens restates the range, so it is recorded once either way. */
static void begin_capture_if_awaited(struct visit *visit, struct gt_open_range *range) {
    if (range && gt_window_awaits(&range->annotation)) {
        lock(visit);
        range->is_trigger = gt_window_begin_range();
    }
}

static int depth_of(const struct gt_annotation *annotation, int none) {
    return annotation->record.range <= INT_MAX ? (int)annotation->record.range : none;
}

void gt_annotate_mark(struct gt_annotation *mark) {
    struct visit visit;
    if (enter(&visit)) {
        stamp(&visit, mark, GT_ANNOTATION_MARK);
        record(&visit, mark);
        leave(&visit);
    }
}

GT_HOT int gt_annotate_push(struct gt_annotation *push) {
    struct visit visit;
    if (!enter(&visit)) {
        return GT_ANNOTATE_UNTRACKED;
    }
    stamp(&visit, push, GT_ANNOTATION_PUSH);
    struct gt_open_range *range = gt_open_ranges_push(visit.self, push);
    record(&visit, push);
    begin_capture_if_awaited(&visit, range);
    leave(&visit);
    return depth_of(push, GT_ANNOTATE_UNTRACKED);
}

GT_HOT int gt_annotate_pop(struct gt_domain *domain) {
    struct visit visit;
    struct gt_annotation pop = {domain, .record.text = {"", 0}};
    if (!enter(&visit)) {
        return GT_ANNOTATE_UNTRACKED;
    }
    stamp(&visit, &pop, GT_ANNOTATION_POP);
    const struct gt_open_range *range = gt_open_ranges_pop(visit.self, &pop);
    record(&visit, &pop);
    if (range && range->is_trigger) {
        lock(&visit);
        gt_window_end_range();
    }
    leave(&visit);
    return depth_of(&pop, GT_ANNOTATE_NOTHING_TO_POP);
}

void gt_annotate_start(struct gt_annotation *start) {
    struct visit visit;
    if (enter(&visit)) {
        stamp(&visit, start, GT_ANNOTATION_START);
        struct gt_open_range *range = gt_open_ranges_start(visit.self, start);
        record(&visit, start);
        begin_capture_if_awaited(&visit, range);
        leave(&visit);
    }
}

void gt_annotate_end(struct gt_domain *domain, uint64_t range) {
    struct visit visit;
    struct gt_annotation end = {domain, .record = {.range = range, .text = {"", 0}}};
    if (enter(&visit)) {
        stamp(&visit, &end, GT_ANNOTATION_END);
        bool is_trigger = gt_open_ranges_end(&end);
        record(&visit, &end);
        if (is_trigger) {
            gt_window_end_range();
        }
        leave(&visit);
    }
}

void gt_annotate_profiler(bool start) {
    struct visit visit;
    if (!enter(&visit)) {
        return;
    }
    if (gt_config.capture.trigger == GT_TRIGGER_PROFILER) {
        lock(&visit);
        if (start) {
            gt_window_begin_range();
        } else {
            gt_window_end_range();
        }
    }
    leave(&visit);
}

static void give_name(enum gt_named named, uint64_t key, struct gt_domain *domain,
                      struct gt_text name) {
    struct visit visit;
    if (enter(&visit)) {
        if (gt_config.annotates && gt_phase != GT_PHASE_OVER) {
            lock(&visit);
            gt_names_set(named, key, domain, name);
        }
        leave(&visit);
    }
}

void gt_annotate_name_thread(uint64_t tid, struct gt_text name) {
    give_name(GT_NAMED_THREAD, tid, NULL, name);
}

void gt_annotate_name_category(struct gt_domain *domain, uint64_t category, struct gt_text name) {
    give_name(GT_NAMED_CATEGORY, category, domain, name);
}

void gt_annotate_name_stream(struct gt_stream *(*find)(const void *handle), const void *handle,
                             struct gt_text name) {
    struct visit visit;
    if (enter(&visit)) {
        struct gt_stream *stream =
            gt_config.annotates && gt_phase == GT_PHASE_RECORDING ? find(handle) : NULL;
        if (stream) {
            lock(&visit);
            gt_stream_set_name(stream, name);
        }
        leave(&visit);
    }
}
