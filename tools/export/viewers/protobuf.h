/* Writes the wire format of protocol buffers. `field` is a field's number in the .proto file. */
#ifndef GT_TOOLS_EXPORT_VIEWERS_PROTOBUF_H
#define GT_TOOLS_EXPORT_VIEWERS_PROTOBUF_H

#include <stdint.h>

#include "tools/base/builder.h"

/* Writes a varint field: uint64, int64, int32, bool or an enum. */
void gt_proto_number(struct gt_builder *out, unsigned field, uint64_t number);
void gt_proto_fixed64(struct gt_builder *out, unsigned field, uint64_t bits);
void gt_proto_double(struct gt_builder *out, unsigned field, double real);
void gt_proto_string(struct gt_builder *out, unsigned field, const char *text);

/* Begins a nested message. Pass the result to gt_proto_close, which fills in the message's
 * length. */
size_t gt_proto_open(struct gt_builder *out, unsigned field);
void gt_proto_close(struct gt_builder *out, size_t start);

#endif
