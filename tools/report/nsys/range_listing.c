#include "tools/report/nsys/range_listing.h"

#include <stdlib.h>
#include <string.h>

#include "tools/report/cells.h"

struct gt_range_listing *gt_range_listing_create(struct gt_spill *spill, bool lists_projections) {
    struct gt_range_listing *self = gt_alloc(sizeof *self);
    self->listing = gt_listing_create((struct gt_naming){0}, spill, sizeof(struct gt_range_row));
    self->spill = spill;
    self->projector = gt_projector_new(spill);
    self->lists_projections = lists_projections;
    return self;
}

void gt_range_listing_add_op(void *listing, const struct gt_op *op) {
    gt_projector_add_op(((struct gt_range_listing *)listing)->projector, op);
}

void gt_range_listing_add_range(void *listing, const struct gt_range *range) {
    gt_projector_add_range(((struct gt_range_listing *)listing)->projector, range);
}

/* Appends the ids of the range and its parents, outermost first, as in ":1:4:7". */
static void add_stack(struct gt_builder *out, const struct gt_nested *nested) {
    uint64_t ids[GT_DEEPEST_STACK];
    size_t count = 0;
    for (; nested && count < GT_DEEPEST_STACK; nested = nested->parent) {
        ids[count++] = nested->range.id;
    }
    while (count) {
        gt_builder_printf(out, ":%" PRIu64, ids[--count]);
    }
}

/*
 * Adds a range's row. Rows that start together are ordered by duration, which is passed in place of
 * a call id. nsys lists the shorter range first, but the longer projection first, so a projection's
 * duration has its bits inverted.
 */
static struct gt_range_row *add_row(struct gt_range_listing *self, const struct gt_nested *nested) {
    bool projected = self->lists_projections;
    uint64_t start_ns = projected ? nested->projection.start_ns : nested->range.start_ns;
    uint64_t duration_ns =
        (projected ? nested->projection.end_ns : nested->range.end_ns) - start_ns;
    struct gt_range_row *row =
        gt_listing_add(self->listing, start_ns, projected ? ~duration_ns : duration_ns);
    row->moment.arrival = (uint32_t)nested->range.id;
    row->duration_ns = duration_ns;
    row->children = projected ? nested->projected_children : nested->children;
    return row;
}

static void add_nested(void *listing, const struct gt_nested *nested) {
    struct gt_range_listing *self = listing;
    if (self->lists_projections && !nested->projection.calls) {
        return;
    }
    struct gt_range_row *row = add_row(self, nested);
    row->start_ns = gt_member_time(self->member, nested->range.start_ns);
    row->end_ns = row->start_ns + (nested->range.end_ns - nested->range.start_ns);
    row->id = nested->range.id;
    row->parent_id = nested->parent ? nested->parent->range.id : 0;
    row->level = nested->level;
    row->children_ns = nested->children_ns;
    row->calls = nested->projection.calls;
    row->certainty = nested->unprojected_ops                          ? GT_AT_LEAST
                     : gt_projection_is_inferred(&nested->projection) ? GT_ESTIMATE
                                                                      : GT_CERTAIN;
    row->starts_inferred = nested->projection.starts_inferred;
    row->style = nested->range.style;
    row->thread = nested->range.thread;
    gt_builder_clear(&self->texts);
    gt_builder_add(&self->texts, nested->name, strlen(nested->name) + 1);
    add_stack(&self->texts, nested);
    row->texts_bytes = self->texts.size;
    row->texts_offset = gt_spill_append(self->spill, self->texts.data, self->texts.size);
}

void gt_range_listing_end_trace(void *listing, const struct gt_trace *trace) {
    struct gt_range_listing *self = listing;
    self->member = trace->member;
    gt_projector_finish(self->projector,
                        &(struct gt_projector_visitor){.range = add_nested, .user = self});
    gt_listing_end_trace(self->listing, trace);
}

void gt_range_listing_destroy(void *listing) {
    struct gt_range_listing *self = listing;
    gt_listing_destroy(self->listing);
    gt_projector_free(self->projector);
    gt_builder_free(&self->texts);
    free(self);
}

void gt_range_listing_print(struct gt_range_listing *listing, struct gt_table *table,
                            const struct gt_column *columns,
                            void (*print_row)(const struct gt_range_row *row, const char *name,
                                              const char *stack, struct gt_table *table)) {
    if (!gt_listing_sort_by_start(listing->listing)) {
        return;
    }
    gt_table_begin(table, columns);
    for (const struct gt_range_row *row; (row = gt_listing_next(listing->listing, table));) {
        gt_builder_clear(&listing->texts);
        char *name = gt_builder_extend(&listing->texts, row->texts_bytes);
        if (!gt_spill_read(listing->spill, row->texts_offset, name, row->texts_bytes)) {
            break;
        }
        print_row(row, name, name + strlen(name) + 1, table);
    }
    gt_table_end(table);
}

void gt_range_row_print_nesting(const struct gt_range_row *row, const char *stack,
                                struct gt_table *table) {
    gt_table_integer(table, row->level);
    gt_table_integer(table, row->children);
    gt_table_integer(table, row->id);
    gt_cell_if(table, row->level > 0, row->parent_id);
    gt_table_text(table, stack);
}
