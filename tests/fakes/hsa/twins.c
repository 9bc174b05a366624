// CPU versions of the examples' kernels, and of HIP's built-in fill and copy kernels. Each struct
// has the layout of its kernel's parameters.
#include "tests/fakes/hsa/internal.h"

static void vector_add(const struct sim_item *item) {
    const struct {
        const float *a, *b;
        float *c;
    } *in = item->dispatch.kernarg_address;
    const float *a = sim_host_address(in->a), *b = sim_host_address(in->b);
    float *c = sim_host_address(in->c);
    for (uint32_t i = 0; i < item->dispatch.grid_size_x; i++) {
        c[i] = a[i] + b[i];
    }
}

static void matrix_mul(const struct sim_item *item) {
    const struct {
        const float *a, *b;
        float *c;
        int size;
    } *in = item->dispatch.kernarg_address;
    const float *a = sim_host_address(in->a), *b = sim_host_address(in->b);
    float *c = sim_host_address(in->c);
    const size_t size = in->size;
    for (size_t row = 0; row < item->dispatch.grid_size_y; row++) {
        for (size_t column = 0; column < item->dispatch.grid_size_x; column++) {
            float sum = 0;
            for (size_t k = 0; k < size; k++) {
                sum += a[row * size + k] * b[k * size + column];
            }
            c[row * size + column] = sum;
        }
    }
}

static void move(char *to, const char *from, size_t bytes) {
    memmove(sim_host_address(to), sim_host_address(from), bytes);
}

// Fills `to` with a pattern. Each step doubles the filled part, so a large fill is as fast as a
// copy.
static void repeat(char *to, size_t bytes, const char *pattern, size_t pattern_bytes) {
    size_t filled = pattern_bytes < bytes ? pattern_bytes : bytes;
    move(to, pattern, filled);
    while (filled > 0 && filled < bytes) {
        size_t step = filled < bytes - filled ? filled : bytes - filled;
        move(to + filled, to, step);
        filled += step;
    }
}

// The parameters that HIP's fill kernels begin with. Exactly one of the four buffers is set. Its
// index gives the unit of the sizes and offsets: 1, 2, 4 or 8 bytes.
struct fill {
    char *buffers[4];
    const char *pattern;
    uint32_t pattern_size;
    uint64_t offset;
};

static void fill_run(const struct fill *fill, uint64_t start, uint64_t length) {
    int shift = 3;
    while (shift > 0 && !fill->buffers[shift]) {
        shift--;
    }
    repeat(fill->buffers[shift] + ((fill->offset + start) << shift), length << shift, fill->pattern,
           (size_t)fill->pattern_size << shift);
}

static void fill_hip5(const struct sim_item *item) {
    const struct {
        struct fill fill;
        uint64_t patterns;
    } *in = item->dispatch.kernarg_address;
    fill_run(&in->fill, 0, in->patterns * in->fill.pattern_size);
}

static void fill_2d(const struct sim_item *item) {
    const struct {
        struct fill fill;
        uint64_t width, height, pitch;
    } *in = item->dispatch.kernarg_address;
    for (uint64_t y = 0; y < in->height; y++) {
        fill_run(&in->fill, y * in->pitch, in->width);
    }
}

static void fill_hip6(const struct sim_item *item) {
    const struct {
        char *buffer;
        const char *pattern;
        uint32_t pattern_size, unit;
        char *end;
    } *in = item->dispatch.kernarg_address;
    repeat(in->buffer, in->end - in->buffer, in->pattern, (size_t)in->pattern_size * in->unit);
}

struct linear_copy {
    const char *from;
    char *to;
    uint64_t from_offset, to_offset, size;
    uint32_t mode;
};

// With mode 8, the size is in bytes. Otherwise it is in 4-byte words, and the last word has `mode`
// bytes.
static void copy_hip5(const struct sim_item *item) {
    const struct linear_copy *in = item->dispatch.kernarg_address;
    move(in->to + in->to_offset, in->from + in->from_offset,
         in->mode == 8 ? in->size : (in->size - 1) * 4 + in->mode);
}

static void copy_aligned(const struct sim_item *item) {
    const struct linear_copy *in = item->dispatch.kernarg_address;
    const size_t unit = in->mode == 16 ? 16 : 4;
    move(in->to + in->to_offset * unit, in->from + in->from_offset * unit, in->size * unit);
}

static void copy_hip6(const struct sim_item *item) {
    const struct {
        const char *from;
        char *to;
        uint64_t bytes;
    } *in = item->dispatch.kernarg_address;
    move(in->to, in->from, in->bytes);
}

struct rectangle {
    uint64_t pitch, slice, offset, unused;
};

struct rectangle_copy {
    const char *from;
    char *to;
    uint64_t padding[2]; // OpenCL aligns a ulong4 to 32 bytes
    struct rectangle source, target;
    uint64_t width, height, depth, unit;
};

static uint64_t row_start(const struct rectangle *area, uint64_t y, uint64_t z) {
    return area->offset + y * area->pitch + z * area->slice;
}

static void copy_rows(const struct rectangle_copy *in, size_t unit) {
    for (uint64_t z = 0; z < in->depth; z++) {
        for (uint64_t y = 0; y < in->height; y++) {
            move(in->to + row_start(&in->target, y, z) * unit,
                 in->from + row_start(&in->source, y, z) * unit, in->width * unit);
        }
    }
}

static void copy_rectangle(const struct sim_item *item) {
    copy_rows(item->dispatch.kernarg_address, 1);
}

static void copy_rectangle_aligned(const struct sim_item *item) {
    const struct rectangle_copy *in = item->dispatch.kernarg_address;
    copy_rows(in, in->unit == 16 ? 16 : 4);
}

sim_twin *sim_find_twin(const char *name, bool hip6_blits) {
    const struct {
        const char *name;
        sim_twin *twin;
    } twins[] = {
        {"_Z9vectorAddPKfS0_Pf", vector_add},
        {"_Z9matrixMulPKfS0_Pfi", matrix_mul},
        {"__amd_rocclr_fillBufferAligned", hip6_blits ? fill_hip6 : fill_hip5},
        {"__amd_rocclr_fillBufferAligned2D", fill_2d},
        {"__amd_rocclr_copyBuffer", hip6_blits ? copy_hip6 : copy_hip5},
        {"__amd_rocclr_copyBufferAligned", copy_aligned},
        {"__amd_rocclr_copyBufferRect", copy_rectangle},
        {"__amd_rocclr_copyBufferRectAligned", copy_rectangle_aligned},
    };
    for (size_t i = 0; i < sizeof twins / sizeof twins[0]; i++) {
        if (strcmp(name, twins[i].name) == 0) {
            return twins[i].twin;
        }
    }
    return NULL;
}
