/* Fills a new SQLite file with rows, in one transaction and without a journal. */
#ifndef GT_TOOLS_EXPORT_SQLITE_DATABASE_H
#define GT_TOOLS_EXPORT_SQLITE_DATABASE_H

#include <stddef.h>
#include <stdint.h>

#include "tools/base/error.h"

/* `columns` are separated by blanks. Each is a name, then :TEXT or :REAL unless it is an integer,
 * then ! if it is NOT NULL or * if it is the key. One that begins with - is always NULL, and a row
 * has no cell for it. A row has one for `rowid`, which is no column. */
struct gt_table_shape {
    const char *name, *columns;
};

/* All zeros is NULL. */
struct gt_cell {
    enum {
        GT_CELL_NULL,
        GT_CELL_INTEGER,
        GT_CELL_REAL,
        GT_CELL_TEXT, /* the program's own bytes, which are made safe */
    } type;
    union {
        uint64_t integer; /* stored as signed */
        double real;
        const char *text;
    };
};

static inline struct gt_cell gt_integer_cell(uint64_t integer) {
    return (struct gt_cell){GT_CELL_INTEGER, .integer = integer};
}

static inline struct gt_cell gt_text_cell(const char *text) {
    return (struct gt_cell){GT_CELL_TEXT, .text = text};
}

static inline struct gt_cell gt_cell_if(bool is_known, struct gt_cell cell) {
    return is_known ? cell : (struct gt_cell){0};
}

struct gt_database;

/* The file must be there, and empty. `name` is for messages. It and the tables must outlive the
 * database. After a failure, here or later, nothing more is written. */
struct gt_database *gt_database_open(const char *path, const char *name,
                                     const struct gt_table_shape *tables, size_t table_count);

/* Otherwise a table is made for its first row. */
void gt_database_create_tables(struct gt_database *database);

void gt_database_insert(struct gt_database *database, size_t table, const struct gt_cell *cells,
                        size_t count);

#define GT_INSERT(database, table, ...)                                  \
    gt_database_insert(database, table, (struct gt_cell[]){__VA_ARGS__}, \
                       sizeof(struct gt_cell[]){__VA_ARGS__} / sizeof(struct gt_cell))

/* Fails if anything has, so far. */
bool gt_database_check(const struct gt_database *database, struct gt_error *error);
bool gt_database_commit(struct gt_database *database, struct gt_error *error);
void gt_database_close(struct gt_database *database);

#endif
