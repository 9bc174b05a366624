#include "tools/base/excerpt.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"

enum {
    MOST_BEFORE = 8, /* the most characters of a word to keep before the character that differs */
    MOST_AFTER = 9,
    MOST_FORKS = 32,
};

/* An excerpt that is being chosen. Positions in this file count characters, not bytes. */
struct excerpt {
    const char *text;
    size_t *offsets; /* the byte offset of each character, and of the end */
    bool *kept;
    size_t length;
    /* The characters allowed, and those used so far; each ellipsis counts as one. */
    size_t width, used;
};

static bool is_gap(const struct excerpt *self, size_t at) {
    return at < self->length && !self->kept[at];
}

static size_t gaps_within(const struct excerpt *self, size_t from, size_t to) {
    size_t gaps = 0;
    for (size_t at = from; at <= to; at++) {
        gaps += is_gap(self, at) && (at == from || !is_gap(self, at - 1));
    }
    return gaps;
}

/* Keeps the characters from `from` up to `to`. Returns false, and keeps none, if they do not
 * fit. */
static bool keep(struct excerpt *self, size_t from, size_t to) {
    to = to < self->length ? to : self->length;
    size_t used = self->used + (from && is_gap(self, from - 1)) + is_gap(self, to);
    for (size_t at = from; at < to; at++) {
        used += !self->kept[at];
    }
    used -= gaps_within(self, from ? from - 1 : 0, to);
    if (from >= to || used > self->width) {
        return false;
    }
    memset(self->kept + from, true, to - from);
    self->used = used;
    return true;
}

static bool in_word(const struct excerpt *self, size_t at) {
    unsigned char byte = (unsigned char)self->text[self->offsets[at]];
    return isalnum(byte) || byte >= 0x80;
}

static size_t word_start(const struct excerpt *self, size_t at, size_t most) {
    size_t from = at;
    while (from && at - from < most && in_word(self, from - 1)) {
        from--;
    }
    return from;
}

static size_t word_end(const struct excerpt *self, size_t at, size_t most) {
    size_t to = at + 1;
    while (to < self->length && to - at < most && in_word(self, to)) {
        to++;
    }
    return to;
}

/* Lists the forks in ascending order, and returns their count. A fork is a position where some
 * rival first differs from the text. If there are more than MOST_FORKS, lists the first MOST_FORKS
 * - 1 and the last. */
static size_t find_forks(const struct excerpt *self, const char *const *rivals, size_t rival_count,
                         size_t forks[MOST_FORKS]) {
    bool *parts = gt_alloc(self->offsets[self->length] + 1);
    for (size_t i = 0; i < rival_count; i++) {
        size_t size = 0;
        while (self->text[size] && self->text[size] == rivals[i][size]) {
            size++;
        }
        parts[self->text[size] || !size ? size : size - 1] = true;
    }
    size_t count = 0;
    for (size_t at = 0; at < self->length; at++) {
        if (memchr(parts + self->offsets[at], true, self->offsets[at + 1] - self->offsets[at])) {
            count += count < MOST_FORKS;
            forks[count - 1] = at;
        }
    }
    free(parts);
    return count;
}

/* Keeps the word around each fork, or a few characters if the word does not fit. The last fork is
 * handled first, because no other fork distinguishes the text from its closest rival. */
static void keep_forks(struct excerpt *self, const size_t *forks, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t at = forks[(i + count - 1) % count];
        if (!keep(self, word_start(self, at, MOST_BEFORE), word_end(self, at, MOST_AFTER))) {
            keep(self, word_start(self, at, 2), word_end(self, at, 3));
        }
    }
}

/* Uses up the remaining width. The kept parts take turns to grow to the right, first by words and
 * then by single characters. Any width that is still left extends them to the left. */
static void fill(struct excerpt *self, size_t head) {
    static const size_t growth[] = {MOST_BEFORE + MOST_AFTER, 1};
    for (size_t pass = 0; pass < sizeof growth / sizeof *growth; pass++) {
        for (bool grew = true; grew;) {
            grew = false;
            for (size_t at = head + 1; at < self->length; at++) {
                size_t to = word_end(self, at, growth[pass]);
                if (self->kept[at - 1] && !self->kept[at] && keep(self, at, to)) {
                    grew = true;
                    at = to;
                }
            }
        }
    }
    for (size_t at = self->length - 1; at > 0; at--) {
        if (self->kept[at] && !self->kept[at - 1] && !keep(self, at - 1, at)) {
            break;
        }
    }
}

static void add_kept(const struct excerpt *self, struct gt_builder *out) {
    for (size_t at = 0; at < self->length; at++) {
        if (self->kept[at]) {
            gt_builder_add(out, self->text + self->offsets[at],
                           self->offsets[at + 1] - self->offsets[at]);
        } else if (!at || self->kept[at - 1]) {
            gt_builder_put(out, "…");
        }
    }
}

void gt_excerpt_add(struct gt_builder *out, const char *text, size_t head,
                    const char *const *rivals, size_t rival_count, size_t width) {
    size_t length = gt_text_characters(text, strlen(text));
    if (length <= width) {
        gt_builder_put(out, text);
        return;
    }
    struct excerpt self = {
        .text = text,
        .offsets = gt_alloc((length + 1) * sizeof(size_t)),
        .kept = gt_alloc(length),
        .length = length,
        .width = width,
        .used = 1,
    };
    for (size_t at = 0; at < length; at++) {
        self.offsets[at + 1] = self.offsets[at] + gt_text_prefix_bytes(text + self.offsets[at], 1);
    }
    size_t forks[MOST_FORKS];
    size_t first = gt_text_characters(text, head);
    size_t own = gt_text_characters(text + head, strcspn(text + head, "<("));
    keep(&self, first, first + (own && own < width / 3 ? own : width / 3));
    keep_forks(&self, forks, find_forks(&self, rivals, rival_count, forks));
    keep(&self, first, first + own);
    fill(&self, first);
    add_kept(&self, out);
    free(self.offsets);
    free(self.kept);
}
