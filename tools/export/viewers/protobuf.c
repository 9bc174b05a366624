#include "tools/export/viewers/protobuf.h"

#include "formats/trace/varint.h"

enum wire_type {
    WIRE_VARINT,
    WIRE_FIXED64,
    WIRE_BYTES,
};

static uint8_t *put_tag(uint8_t *at, unsigned field, enum wire_type type) {
    return gt_varint_put(at, (uint64_t)field << 3 | type);
}

static void add_varint(struct gt_builder *out, unsigned field, enum wire_type type,
                       uint64_t number) {
    uint8_t *at = (uint8_t *)gt_builder_extend(out, 2 * (size_t)GT_VARINT_MAX_BYTES);
    out->size = (size_t)((char *)gt_varint_put(put_tag(at, field, type), number) - out->data);
}

void gt_proto_number(struct gt_builder *out, unsigned field, uint64_t number) {
    add_varint(out, field, WIRE_VARINT, number);
}

void gt_proto_fixed64(struct gt_builder *out, unsigned field, uint64_t bits) {
    uint8_t *at = (uint8_t *)gt_builder_extend(out, GT_VARINT_MAX_BYTES + sizeof bits);
    at = put_tag(at, field, WIRE_FIXED64);
    for (size_t i = 0; i < sizeof bits; i++) {
        *at++ = (uint8_t)(bits >> 8 * i);
    }
    out->size = (size_t)((char *)at - out->data);
}

void gt_proto_double(struct gt_builder *out, unsigned field, double real) {
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    gt_proto_fixed64(out, field, bits);
}

void gt_proto_string(struct gt_builder *out, unsigned field, const char *text) {
    size_t size = strlen(text);
    add_varint(out, field, WIRE_BYTES, size);
    gt_builder_add(out, text, size);
}

/* One byte is reserved for the length, which is enough for most messages. gt_proto_close moves a
 * longer message to make room. */
size_t gt_proto_open(struct gt_builder *out, unsigned field) {
    add_varint(out, field, WIRE_BYTES, 0);
    return out->size;
}

void gt_proto_close(struct gt_builder *out, size_t start) {
    size_t size = out->size - start;
    if (size >= 0x80) {
        uint8_t length[GT_VARINT_MAX_BYTES];
        size_t more = (size_t)(gt_varint_put(length, size) - length) - 1;
        gt_builder_extend(out, more);
        memmove(out->data + start + more, out->data + start, size);
    }
    gt_varint_put((uint8_t *)out->data + start - 1, size);
}
