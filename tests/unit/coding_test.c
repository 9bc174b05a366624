/* Checks that records come back unchanged from the encoder and decoder, and from the ring buffers.
 * The random records have fixed seeds. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "formats/read/decoder.h"
#include "formats/read/read_ahead.h"
#include "formats/trace/merge.h"
#include "formats/util/idmap.h"
#include "tests/support/craft.h"

enum {
    SEEDS = 200
};

static char noise[GT_MAX_TEXT_BYTES + 256];

/* Returns a random number of any bit length. Half of the results are a power of two or one less
 * than a power of two. */
static uint64_t random_number(uint64_t *seed) {
    unsigned bits = craft_random(seed) % 64;
    switch (craft_random(seed) % 4) {
    case 0:
        return UINT64_C(1) << bits;
    case 1:
        return UINT64_MAX >> bits;
    default:
        return craft_random(seed) >> bits;
    }
}

static struct gt_record random_record(uint64_t *seed, size_t longest_text) {
    struct gt_record record = {.type = 1 + craft_random(seed) % (GT_REC_LIMIT - 1)};
    const struct gt_layout *layout = &gt_layouts[record.type];
    for (unsigned i = 0; i < layout->numbers; i++) {
        record.numbers[i] = random_number(seed);
    }
    for (unsigned i = 0; i < layout->texts; i++) {
        size_t size = craft_random(seed) % 50 ? craft_random(seed) % 20 : longest_text;
        gt_record_set_text(&record, i, (struct gt_text){noise + craft_random(seed) % 256, size});
    }
    return record;
}

static void assert_same(const struct gt_record *found, struct gt_record expected) {
    const struct gt_layout *layout = &gt_layouts[expected.type];
    assert_int_equal(found->type, expected.type);
    assert_memory_equal(found->numbers, expected.numbers, layout->numbers * sizeof(uint64_t));
    for (unsigned i = 0; i < layout->texts; i++) {
        struct gt_text text = gt_record_text(found, i);
        assert_int_equal(text.size, gt_record_text(&expected, i).size);
        assert_memory_equal(text.data, gt_record_text(&expected, i).data, text.size);
    }
}

static void varints_round_trip_and_refuse_a_cut(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 10000; i++) {
        uint8_t bytes[GT_VARINT_MAX_BYTES];
        uint64_t value = random_number(&seed);
        uint64_t found = 0;
        const uint8_t *end = gt_varint_put(bytes, value);
        struct gt_cursor in = {bytes, end};
        assert_true(gt_varint_get(&in, &found));
        assert_int_equal(found, value);
        assert_ptr_equal(in.at, end);
        assert_false(gt_varint_get(&(struct gt_cursor){bytes, end - 1}, &found));
        assert_int_equal(gt_unzigzag(gt_zigzag(value)), value);
    }
    assert_int_equal(gt_zigzag(UINT64_MAX), 1);
    assert_int_equal(gt_zigzag(1), 2);
}

static void a_text_over_the_limit_is_refused(void **state) {
    (void)state;
    static uint8_t bytes[sizeof noise];
    struct gt_text text;
    for (size_t size = GT_MAX_TEXT_BYTES; size <= GT_MAX_TEXT_BYTES + 1; size++) {
        struct gt_cursor in = {bytes, gt_text_put(bytes, (struct gt_text){noise, size})};
        assert_int_equal(gt_text_get(&in, &text), size == GT_MAX_TEXT_BYTES);
    }
}

/* Each data frame gets a fresh decoder, so the test fails if a data frame depends on the one before
 * it. */
static void frames_round_trip(void **state) {
    (void)state;
    struct gt_encoder *encoder = gt_encoder_new();
    for (uint64_t start = 1; start <= SEEDS; start++) {
        uint64_t seed = start;
        uint64_t count = start * start % 701;
        for (uint64_t i = 0; i < count; i++) {
            struct gt_record record = random_record(&seed, GT_MAX_TEXT_BYTES);
            gt_encoder_add(encoder, &record);
        }
        struct gt_text chunk;
        struct gt_chunk_header label;
        assert_true(gt_encoder_finish(encoder, start, 3, &chunk));
        assert_int_equal(gt_encoder_bytes(encoder), 0);
        memcpy(&label, chunk.data, sizeof label);
        assert_true(gt_chunk_header_valid(&label));
        assert_int_equal(label.frame.number, start);
        assert_int_equal(label.frame.segment, 3);
        assert_int_equal(gt_chunk_bytes(&label), chunk.size);

        struct gt_decoder *decoder = gt_decoder_new();
        struct gt_record found;
        assert_true(gt_decoder_load(decoder, chunk.data + sizeof label, label.frame.bytes));
        for (seed = start; count--;) {
            assert_true(gt_decoder_next(decoder, &found));
            assert_same(&found, random_record(&seed, GT_MAX_TEXT_BYTES));
        }
        assert_false(gt_decoder_next(decoder, &found));
        assert_false(gt_decoder_broke(decoder));
        gt_decoder_free(decoder);
    }
    gt_encoder_free(encoder);
}

/* Returns one row of a long data frame of launches. Some of its columns are constant, and some are
 * constant except in the last row. Which columns those are changes with `frame`. */
static struct gt_record steady_launch(uint64_t frame, uint64_t row, uint64_t rows) {
    struct gt_record record = {.type = GT_REC_LAUNCH};
    for (unsigned i = 0; i < gt_layouts[GT_REC_LAUNCH].numbers; i++) {
        const uint64_t values[] = {0, 1 + frame, 128, row + 1, 7 + (row + 1 == rows), row * row};
        record.numbers[i] = values[(frame + i) % COUNT(values)];
    }
    return record;
}

static void constant_columns_round_trip_in_one_decoder(void **state) {
    (void)state;
    struct gt_encoder *encoder = gt_encoder_new();
    struct gt_decoder *decoder = gt_decoder_new();
    for (uint64_t frame = 0; frame < 100; frame++) {
        uint64_t rows = 1 + frame * frame % 301;
        for (uint64_t row = 0; row < rows; row++) {
            struct gt_record record = steady_launch(frame, row, rows);
            gt_encoder_add(encoder, &record);
        }
        struct gt_text chunk;
        struct gt_record found;
        assert_true(gt_encoder_finish(encoder, frame, 1, &chunk));
        assert_true(gt_decoder_load(decoder, chunk.data + sizeof(struct gt_chunk_header),
                                    chunk.size - sizeof(struct gt_chunk_header)));
        for (uint64_t row = 0; row < rows; row++) {
            assert_true(gt_decoder_next(decoder, &found));
            assert_same(&found, steady_launch(frame, row, rows));
        }
        assert_false(gt_decoder_next(decoder, &found));
        assert_false(gt_decoder_broke(decoder));
    }
    gt_decoder_free(decoder);
    gt_encoder_free(encoder);
}

struct source {
    uint64_t seed, left;
    char texts[GT_MAX_TEXTS][GT_MAX_TEXT_BYTES]; /* reused for every record */
};

static bool give_record(void *user, struct gt_record *record) {
    struct source *source = user;
    if (!source->left) {
        return false;
    }
    source->left--;
    *record = random_record(&source->seed, GT_MAX_TEXT_BYTES);
    for (unsigned i = 0; i < gt_layouts[record->type].texts; i++) {
        struct gt_text text = gt_record_text(record, i);
        text.data = memcpy(source->texts[i], text.data, text.size);
        gt_record_set_text(record, i, text);
    }
    return true;
}

static void records_taken_ahead_come_whole_and_in_order(void **state) {
    (void)state;
    static const uint64_t counts[] = {0, 1, 500, 50000};
    static struct source source;
    for (size_t i = 0; i < COUNT(counts); i++) {
        uint64_t seed = source.seed = i;
        source.left = counts[i];
        struct gt_read_ahead *ahead = gt_read_ahead_start(give_record, &source);
        assert_non_null(ahead);
        for (uint64_t left = counts[i]; left; left--) {
            const struct gt_record *found = gt_read_ahead_next(ahead);
            assert_non_null(found);
            assert_same(found, random_record(&seed, GT_MAX_TEXT_BYTES));
        }
        assert_null(gt_read_ahead_next(ahead));
        assert_null(gt_read_ahead_next(ahead));
        gt_read_ahead_stop(ahead);
    }
}

static void an_endless_source_is_not_taken_far_ahead_and_can_be_stopped(void **state) {
    (void)state;
    static struct source source = {.left = UINT64_MAX};
    struct gt_read_ahead *ahead = gt_read_ahead_start(give_record, &source);
    assert_non_null(ahead);
    for (int i = 0; i < 5000; i++) {
        assert_non_null(gt_read_ahead_next(ahead));
    }
    gt_read_ahead_stop(ahead);
    assert_in_range(UINT64_MAX - source.left, 5000, 20000);
}

static void every_bit_of_a_label_is_checked(void **state) {
    (void)state;
    struct gt_chunk_header label = {.tag = GT_TAG_STATUS, .status = {1, 2, 3, GT_ENDING_EXIT, 4}};
    gt_chunk_header_seal(&label, 100);
    assert_true(gt_chunk_header_valid(&label));
    assert_int_equal(gt_chunk_bytes(&label), 148);
    for (size_t bit = 0; bit < 8 * sizeof label; bit++) {
        struct gt_chunk_header damaged = label;
        ((uint8_t *)&damaged)[bit / 8] ^= 1U << bit % 8;
        assert_false(gt_chunk_header_valid(&damaged));
    }
}

static void a_label_may_not_announce_a_frame_over_the_limit(void **state) {
    (void)state;
    for (uint64_t bytes = GT_MAX_FRAME_BYTES; bytes <= GT_MAX_FRAME_BYTES + 1; bytes++) {
        struct gt_chunk_header label = {.tag = GT_TAG_FRAME, .status = {0}};
        label.frame.bytes = bytes;
        gt_chunk_header_seal(&label, 0);
        assert_int_equal(gt_chunk_header_valid(&label), bytes == GT_MAX_FRAME_BYTES);
    }
}

static void take_entry(struct gt_buffer *buffer, uint64_t number, uint64_t *seed) {
    struct gt_buffer_view view = {buffer, buffer->tail, .head = buffer->head};
    struct gt_record found;
    assert_true(gt_buffer_peek(&view));
    assert_int_equal(view.order_ns, number);
    for (size_t i = 0; i < 1 + number % 2; i++) {
        assert_true(gt_buffer_next_record(&view.rows, &found));
        assert_same(&found, random_record(seed, 60));
    }
    assert_false(gt_buffer_next_record(&view.rows, &found));
    buffer->tail = view.next_position;
}

/* The test takes an entry only when the ring buffer is full. A write past the free room would
 * therefore damage an entry that has yet to be checked. */
static void buffers_round_trip_as_they_wrap(void **state) {
    (void)state;
    for (uint64_t start = 1; start <= SEEDS; start++) {
        struct gt_buffer *buffer = craft_new_buffer(1, GT_BUFFER_CALLS, 1500 + start);
        uint64_t put_seed = start;
        uint64_t take_seed = start;
        uint64_t taken = 0;
        for (uint64_t put = 0; put < 500; put++) {
            struct gt_record records[2];
            for (size_t i = 0; i < 1 + put % 2; i++) {
                records[i] = random_record(&put_seed, 60);
            }
            while (!gt_buffer_append(buffer, put, records, 1 + put % 2)) {
                take_entry(buffer, taken++, &take_seed);
            }
            assert_in_range(buffer->head - buffer->tail, 1, buffer->capacity);
        }
        while (taken < 500) {
            take_entry(buffer, taken++, &take_seed);
        }
        assert_int_equal(buffer->tail, buffer->head);
        assert_true(buffer->head > 10 * buffer->capacity);
        free(buffer);
    }
}

/* Checks that a launch's three records come back unchanged from a ring buffer. Returns the size of
 * their entry. */
static uint64_t assert_launch_round_trips(const struct gt_record records[3]) {
    struct gt_buffer *buffer = craft_new_buffer(1, GT_BUFFER_CALLS, 512);
    struct gt_record found;
    assert_true(gt_buffer_append(buffer, 1, records, 3));
    struct gt_buffer_view view = {buffer, .head = buffer->head};
    assert_true(gt_buffer_peek(&view));
    for (size_t i = 0; i < 3; i++) {
        assert_true(gt_buffer_next_record(&view.rows, &found));
        assert_same(&found, records[i]);
    }
    assert_false(gt_buffer_next_record(&view.rows, &found));
    assert_ptr_equal(view.rows.at, view.rows.end);
    free(buffer);
    return view.head;
}

static void launches_round_trip_whether_or_not_they_can_be_packed(void **state) {
    (void)state;
    const struct gt_record usual[] = {
        {GT_REC_CALL, .call = {UINT64_MAX, 2, 3, UINT64_MAX - 1, 5, 0}},
        {GT_REC_WORK, .work = {UINT64_MAX, 6, 1, 7, 8, 0}},
        {GT_REC_LAUNCH, .launch = {UINT64_MAX, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20}},
    };
    assert_int_equal(assert_launch_round_trips(usual), 74);
    struct gt_record from_python[] = {usual[0], usual[1], usual[2]};
    from_python[0].call.origin = UINT32_MAX;
    assert_int_equal(assert_launch_round_trips(from_python), 82);
    for (size_t i = 0; i < COUNT(usual); i++) {
        for (unsigned field = 0; field < gt_layouts[usual[i].type].numbers; field++) {
            for (unsigned bit = 0; bit < 64; bit++) {
                struct gt_record records[] = {usual[0], usual[1], usual[2]};
                records[i].numbers[field] ^= UINT64_C(1) << bit;
                assert_launch_round_trips(records);
            }
        }
    }
}

/* The bytes are on the heap, so that AddressSanitizer catches any read outside them. */
static void damaged_packed_launches_are_read_within_their_bytes(void **state) {
    (void)state;
    for (unsigned tag = GT_PACKED_CALL; tag <= GT_PACKED_LAUNCH; tag++) {
        size_t needed = sizeof(struct gt_packed) - (tag - GT_PACKED_CALL);
        for (size_t size = 1; size <= needed; size++) {
            uint8_t *bytes = calloc(size, 1);
            struct gt_record found;
            bytes[0] = (uint8_t)tag;
            struct gt_cursor rows = {bytes, bytes + size};
            assert_int_equal(gt_buffer_next_record(&rows, &found), size == needed);
            free(bytes);
        }
    }
}

static void a_damaged_entry_size_stops_the_view(void **state) {
    (void)state;
    static const uint32_t sizes[] = {0, 11, 17, 513, UINT32_MAX};
    struct gt_buffer *buffer = craft_new_buffer(1, GT_BUFFER_CALLS, 512);
    assert_true(gt_buffer_append(buffer, 0, &(struct gt_record){GT_REC_RETIRE, .retire = {1}}, 1));
    assert_int_equal(buffer->head, 16);
    for (size_t i = 0; i < COUNT(sizes); i++) {
        memcpy(buffer->data, &sizes[i], sizeof *sizes);
        assert_false(gt_buffer_peek(&(struct gt_buffer_view){buffer, 0, .head = buffer->head}));
    }
    free(buffer);
}

static void rows_of_other_versions_are_read(void **state) {
    (void)state;
    /* clang-format off */
    static const uint8_t bytes[] = {
        200, 2, 1,            5, 6, 2, 'n', 'o',       /* an unknown record type */
        GT_REC_THREAD, 3, 2,  1, 40, 9, 1, 'a', 1, 'b', /* an extra number and text */
        GT_REC_THREAD, 1, 0,  2,                       /* lacks a number and a text */
    };
    /* clang-format on */
    struct gt_cursor rows = {bytes, bytes + sizeof bytes};
    struct gt_record found;
    assert_true(gt_buffer_next_record(&rows, &found));
    assert_same(&found, (struct gt_record){GT_REC_THREAD, .thread = {1, 40, {"a", 1}}});
    assert_true(gt_buffer_next_record(&rows, &found));
    assert_same(&found, (struct gt_record){GT_REC_THREAD, .thread = {2, 0, {"", 0}}});
    assert_false(gt_buffer_next_record(&rows, &found));
    assert_ptr_equal(rows.at, rows.end);
}

static void an_open_call_shows_until_it_is_closed(void **state) {
    (void)state;
    struct gt_buffer *buffer = craft_new_buffer(1, GT_BUFFER_CALLS, 0);
    const struct gt_rec_open_call call = {1, 2, 3, 4, 5, 0};
    struct gt_rec_open_call found;
    gt_buffer_open_call(buffer, &call);
    assert_true(gt_buffer_get_open_call(buffer, false, &found));
    assert_memory_equal(&found, &call, sizeof call);
    gt_buffer_close_call(buffer);
    assert_false(gt_buffer_get_open_call(buffer, false, &found));
    gt_buffer_open_outer_call(buffer, &(struct gt_rec_collective_call){6, 7, 8, 9, 0, 0, 10, 11});
    assert_false(gt_buffer_get_open_call(buffer, false, &found));
    assert_true(gt_buffer_get_open_call(buffer, true, &found));
    assert_memory_equal(&found, (&(struct gt_rec_open_call){6, 7, 8, 9, 11, 10}), sizeof found);
    gt_buffer_close_outer_call(buffer);
    assert_false(gt_buffer_get_open_call(buffer, true, &found));
    free(buffer);
}

static void merging_goes_by_role_then_time_and_leaves_late_calls(void **state) {
    (void)state;
    enum {
        BUFFERS = 11,
        UNTIL_NS = 400
    };
    for (uint64_t start = 1; start <= SEEDS; start++) {
        uint64_t seed = start;
        struct gt_buffer_view views[BUFFERS];
        struct gt_buffer_view *heap[BUFFERS];
        size_t due = 0;
        for (size_t i = 0; i < BUFFERS; i++) {
            uint64_t role = craft_random(&seed) % 3;
            struct gt_buffer *buffer = craft_new_buffer(i, role, 2048);
            for (uint64_t ns = 0, left = craft_random(&seed) % 30; left--;) {
                ns += craft_random(&seed) % 50;
                struct gt_record record = {GT_REC_GAP, .gap = {role << 32 | ns}};
                assert_true(gt_buffer_append(buffer, ns, &record, 1));
                due += role != GT_BUFFER_CALLS || ns <= UNTIL_NS;
            }
            views[i] = (struct gt_buffer_view){buffer, 0, .head = buffer->head};
            heap[i] = &views[i];
        }
        struct gt_merge merge;
        struct gt_cursor rows;
        struct gt_record found;
        gt_merge_start(&merge, heap, BUFFERS, UNTIL_NS);
        for (uint64_t last = 0; gt_merge_next(&merge, &rows); last = found.gap.frames) {
            assert_true(gt_buffer_next_record(&rows, &found));
            assert_true(found.gap.frames >= last);
            due--;
        }
        assert_int_equal(due, 0);
        for (size_t i = 0; i < BUFFERS; i++) {
            assert_true(!gt_buffer_peek(&views[i]) || views[i].order_ns > UNTIL_NS);
            free((void *)views[i].buffer);
        }
    }
}

static bool is_at_odd_index(void *value, void *first) {
    return ((char *)value - (char *)first) % 2;
}

static void the_idmap_agrees_with_an_array(void **state) {
    (void)state;
    enum {
        KEYS = 128
    };
    for (uint64_t start = 1; start <= SEEDS; start++) {
        uint64_t seed = start;
        struct gt_idmap map = {0};
        char *expected[KEYS] = {0};
        unsigned shift = start % 57;
        for (int step = 0; step < 1000; step++) {
            uint64_t index = craft_random(&seed) % KEYS;
            uint64_t choice = craft_random(&seed) % 100;
            if (choice < 60) {
                expected[index] = noise + choice;
                assert_true(gt_idmap_put(&map, index << shift, expected[index]));
            } else if (choice < 99) {
                assert_ptr_equal(gt_idmap_take(&map, index << shift), expected[index]);
                expected[index] = NULL;
            } else {
                gt_idmap_remove_if(&map, is_at_odd_index, noise);
                for (size_t i = 0; i < KEYS; i++) {
                    if (expected[i] && is_at_odd_index(expected[i], noise)) {
                        expected[i] = NULL;
                    }
                }
            }
        }
        size_t count = 0;
        for (uint64_t i = 0; i < KEYS; i++) {
            assert_ptr_equal(gt_idmap_get(&map, i << shift), expected[i]);
            count += expected[i] != NULL;
        }
        assert_int_equal(map.count, count);
        gt_idmap_clear(&map, NULL);
        assert_null(gt_idmap_get(&map, 0));
    }
}

int main(void) {
    uint64_t seed = 0;
    for (size_t i = 0; i < sizeof noise; i++) {
        noise[i] = (char)craft_random(&seed);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(varints_round_trip_and_refuse_a_cut),
        cmocka_unit_test(a_text_over_the_limit_is_refused),
        cmocka_unit_test(frames_round_trip),
        cmocka_unit_test(constant_columns_round_trip_in_one_decoder),
        cmocka_unit_test(records_taken_ahead_come_whole_and_in_order),
        cmocka_unit_test(an_endless_source_is_not_taken_far_ahead_and_can_be_stopped),
        cmocka_unit_test(every_bit_of_a_label_is_checked),
        cmocka_unit_test(a_label_may_not_announce_a_frame_over_the_limit),
        cmocka_unit_test(buffers_round_trip_as_they_wrap),
        cmocka_unit_test(launches_round_trip_whether_or_not_they_can_be_packed),
        cmocka_unit_test(damaged_packed_launches_are_read_within_their_bytes),
        cmocka_unit_test(a_damaged_entry_size_stops_the_view),
        cmocka_unit_test(rows_of_other_versions_are_read),
        cmocka_unit_test(an_open_call_shows_until_it_is_closed),
        cmocka_unit_test(merging_goes_by_role_then_time_and_leaves_late_calls),
        cmocka_unit_test(the_idmap_agrees_with_an_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
