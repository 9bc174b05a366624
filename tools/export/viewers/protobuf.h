/* The wire format of protocol buffers, for writing. A field is given by its number. */
#ifndef GT_TOOLS_EXPORT_VIEWERS_PROTOBUF_H
#define GT_TOOLS_EXPORT_VIEWERS_PROTOBUF_H

#include <stdint.h>

#include "tools/base/builder.h"

/* Also for int32, int64, bool and enums. */
void gt_proto_number(struct gt_builder *out, unsigned field, uint64_t number);
void gt_proto_fixed64(struct gt_builder *out, unsigned field, uint64_t bits);
void gt_proto_double(struct gt_builder *out, unsigned field, double real);
void gt_proto_string(struct gt_builder *out, unsigned field, const char *text);

/* Begins a message inside another. Pass the result to gt_proto_close. */
size_t gt_proto_open(struct gt_builder *out, unsigned field);
void gt_proto_close(struct gt_builder *out, size_t start);

#endif
