/* The state of the search of one file for code objects, and the steps that the readers of all
 * containers share. Only one code object is in memory at a time. */
#ifndef GT_TOOLS_INSPECT_SEARCH_H
#define GT_TOOLS_INSPECT_SEARCH_H

#include "tools/inspect/code.h"

enum {
    /* How much is read to identify a file; PTX may begin with a long comment. */
    GT_HEAD_BYTES = 16 << 10
};

/* The caller sets the fields from `user` to `most_bytes`, and zeroes the rest. */
struct gt_search {
    void *user;
    /* Returns whether to report a code object. Called once for each code object: before its bytes
     * are read if the container names its architecture, and otherwise after. */
    bool (*wants)(void *user, const struct gt_code *code);
    void (*found)(void *user, const struct gt_code *code);
    /* Called for each part that cannot be read. The search then continues. */
    void (*failed)(void *user, const char *source, const char *cause);
    /* Called, with a note for the user, for code that is left out although nothing is damaged. */
    void (*skipped)(void *user, const char *reason);
    uint64_t most_bytes; /* the limit on the size of one code object */

    const char *source; /* the file or archive member being searched */
    uint64_t code_count;
    /* Set while searching a section of unlinked cubins that the file also holds in linked form. */
    bool skips_cubins;
};

/* Identifies the kind of a code object from its first bytes. */
enum gt_code_kind gt_code_kind_of(struct gt_bytes head);

/* Gives a code object its number, and returns whether to read it. If it returns true, the code
 * object must end in gt_search_finish or gt_search_abandon, both of which free it. */
bool gt_search_begin(struct gt_search *search, struct gt_code *code);

/* Allocates code->bytes. If `size` is 0 or above the limit, abandons the code object and returns
 * false. */
bool gt_search_allocate(struct gt_search *search, struct gt_code *code, uint64_t size);

/* Reads code->bytes from the file. On failure, abandons the code object and returns false. */
bool gt_search_load(struct gt_search *search, struct gt_code *code, struct gt_extent extent);

/* Parses the code object, passes it to `found` if it is wanted, and frees it. */
void gt_search_finish(struct gt_search *search, struct gt_code *code);

/* Reports why the code object cannot be read, and frees it. */
void gt_search_abandon(struct gt_search *search, struct gt_code *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Reports damage that lies outside any code object. */
void gt_search_fail(struct gt_search *search, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
