#include "tools/base/shorten.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/excerpt.h"
#include "tools/base/text.h"

/* A name is compared with at most this many others, so that the time stays linear in a table of a
 * million different names. */
enum {
    MOST_RIVALS = 1024
};

struct gt_long_name {
    const struct gt_name *core;  /* the name without its return type, scopes and parameters */
    const struct gt_name *shown; /* the shortened name; NULL until it is needed */
};

static bool fits(const char *text, size_t width) {
    return gt_text_characters(text, strlen(text)) <= width;
}

static size_t size_without_parameters(const char *name) {
    size_t size = strlen(name);
    size_t depth = 0;
    for (size_t at = size; size && name[size - 1] == ')' && at-- > 1;) {
        depth += name[at] == ')';
        if (name[at] == '(' && --depth == 0) {
            return name[at - 1] == ' ' ? size : at;
        }
    }
    return size;
}

static void drop_last_word(struct gt_builder *out) {
    size_t size = out->size;
    while (size && (isalnum((unsigned char)out->data[size - 1]) || out->data[size - 1] == '_')) {
        size--;
    }
    if (size == out->size) {
        gt_builder_put(out, "::"); /* the scope ends in '>' or ')', so it is kept with its "::" */
    } else {
        out->data[out->size = size] = '\0';
    }
}

/* Appends the name without its parameters, a `void` return type or anonymous namespaces. Other
 * scopes are kept only if `with_scopes` is set. */
static void add_plain(struct gt_builder *out, const char *name, bool with_scopes) {
    static const char unnamed[] = "(anonymous namespace)::";
    const char *end = name + size_without_parameters(name);
    for (const char *at = name; at < end;) {
        if (strncmp(at, "void ", strlen("void ")) == 0 && (at == name || at[-1] == '/')) {
            at += strlen("void ");
        } else if (strncmp(at, unnamed, strlen(unnamed)) == 0) {
            at += strlen(unnamed);
        } else if (!with_scopes && at[0] == ':' && at[1] == ':') {
            drop_last_word(out);
            at += 2;
        } else {
            gt_builder_add(out, at++, 1);
        }
    }
}

static size_t *uses_of(size_t **uses, size_t *capacity, const struct gt_name *name) {
    *uses = gt_reserve(*uses, capacity, name->index + 1, sizeof **uses);
    return &(*uses)[name->index];
}

/* Claims `text` as the shortened form of one name. Returns NULL if another name already has it.
 * `*uses` becomes the number of claims so far, which the caller can use as a suffix. */
static const struct gt_name *claim(struct gt_shortener *self, const char *text, size_t *uses) {
    const struct gt_name *shown = gt_names_add(&self->shown, text);
    *uses = ++*uses_of(&self->shown_uses, &self->shown_capacity, shown);
    return *uses == 1 ? shown : NULL;
}

static size_t index_of(struct gt_shortener *self, const char *name) {
    size_t known = self->names.count;
    size_t index = gt_names_add(&self->names, name)->index;
    if (index == known) {
        struct gt_builder core = {0};
        size_t uses = 0;
        add_plain(&core, name, false);
        self->entries =
            gt_reserve(self->entries, &self->capacity, index + 1, sizeof *self->entries);
        struct gt_long_name *entry = &self->entries[index];
        entry->core = gt_names_add(&self->cores, gt_builder_text(&core));
        entry->shown = fits(name, self->width) ? claim(self, name, &uses) : NULL;
        ++*uses_of(&self->core_uses, &self->core_capacity, entry->core);
        gt_builder_free(&core);
    }
    return index;
}

void gt_shortener_expect(struct gt_shortener *shortener, const char *name) {
    if (shortener->width) {
        index_of(shortener, name);
    }
}

/* Returns whether the excerpt must come from the whole name, because the name's core is empty or is
 * shared with another name. Overloads share a core, and so do equal names in different scopes. */
static bool needs_whole(const struct gt_shortener *self, size_t index) {
    const struct gt_name *core = self->entries[index].core;
    return self->core_uses[core->index] > 1 || !*core->text;
}

static void add_excerpt(const struct gt_shortener *self, size_t index, size_t width,
                        struct gt_builder *out) {
    bool whole = needs_whole(self, index);
    const struct gt_name *core = self->entries[index].core;
    size_t count = 0;
    const char **rivals = gt_alloc(MOST_RIVALS * sizeof *rivals);
    for (size_t i = 0; i < self->names.count && i < MOST_RIVALS; i++) {
        if (i != index && (self->entries[i].core == core) == whole) {
            rivals[count++] = whole ? self->names.items[i]->text : self->entries[i].core->text;
        }
    }
    const char *text = whole ? self->names.items[index]->text : core->text;
    const char *own =
        whole ? memmem(text, strlen(text), core->text, strcspn(core->text, "<(")) : text;
    gt_excerpt_add(out, text, own ? (size_t)(own - text) : 0, rivals, count, width);
    free((void *)rivals);
}

static const struct gt_name *shorten(struct gt_shortener *self, size_t index) {
    struct gt_builder text = {0};
    size_t uses = 0;
    add_plain(&text, self->names.items[index]->text, true);
    if (needs_whole(self, index) || !fits(gt_builder_text(&text), self->width)) {
        gt_builder_clear(&text);
        add_excerpt(self, index, self->width, &text);
    }
    const struct gt_name *shown = claim(self, gt_builder_text(&text), &uses);
    for (size_t number = uses; !shown; number++) {
        char suffix[24];
        size_t size = (size_t)snprintf(suffix, sizeof suffix, " #%zu", number);
        gt_builder_clear(&text);
        add_excerpt(self, index, self->width > size ? self->width - size : 1, &text);
        gt_builder_put(&text, suffix);
        shown = claim(self, gt_builder_text(&text), &uses);
    }
    gt_builder_free(&text);
    return shown;
}

const char *gt_shortener_fit(struct gt_shortener *shortener, const char *name) {
    if (!shortener->width) {
        return name;
    }
    size_t index = index_of(shortener, name);
    if (!shortener->entries[index].shown) {
        shortener->entries[index].shown = shorten(shortener, index);
    }
    return shortener->entries[index].shown->text;
}

void gt_shortener_free(struct gt_shortener *shortener) {
    gt_names_free(&shortener->names);
    gt_names_free(&shortener->cores);
    gt_names_free(&shortener->shown);
    free(shortener->entries);
    free(shortener->core_uses);
    free(shortener->shown_uses);
}
