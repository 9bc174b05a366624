/* The domains that annotations belong to, and registered strings. Both live as long as the process,
 * and neither takes a lock, so the child of a fork can go on using them. */
#ifndef GT_PRELOAD_RECORD_DOMAIN_H
#define GT_PRELOAD_RECORD_DOMAIN_H

#include <stdatomic.h>

#include "formats/trace/record.h"

/* There is one for each distinct text. */
struct gt_string {
    struct gt_string *older;
    struct gt_text text;
    _Atomic(struct gt_domain *) domain; /* NVTX's of this name */
};

struct gt_domain {
    enum gt_vendor vendor;
    struct gt_text name;
    _Atomic uint64_t id;
};

extern struct gt_domain gt_nvtx_default_domain, gt_roctx_domain;

/* NULL, here and below, when out of memory. */
struct gt_string *gt_string_of(struct gt_text text);

/* NVTX's. Every library that asks for a name gets the same domain. */
struct gt_domain *gt_domain_named(struct gt_text name);

/* While a trace is being written. */
uint64_t gt_domain_id(struct gt_domain *domain);

#endif
