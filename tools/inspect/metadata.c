#include "tools/inspect/metadata.h"

#include <msgpack.h>
#include <stdio.h>

#include "tools/inspect/msgpack_check.h"

static const struct {
    const char *key;
    enum gt_resource figure;
} figure_keys[] = {
    {".sgpr_count", GT_RESOURCE_SGPRS},
    {".vgpr_count", GT_RESOURCE_VGPRS},
    {".agpr_count", GT_RESOURCE_AGPRS},
    {".group_segment_fixed_size", GT_RESOURCE_LDS},
    {".private_segment_fixed_size", GT_RESOURCE_SCRATCH},
    {".sgpr_spill_count", GT_RESOURCE_SGPR_SPILLS},
    {".vgpr_spill_count", GT_RESOURCE_VGPR_SPILLS},
    {".kernarg_segment_size", GT_RESOURCE_KERNARG},
    {".wavefront_size", GT_RESOURCE_WAVEFRONT},
};

/* Returns the value of `key` in `map`. Returns NULL if `map` is not a map, lacks the key, or has a
 * value of another type for it. */
static const msgpack_object_union *find(const msgpack_object *map, const char *key,
                                        msgpack_object_type type) {
    for (size_t i = 0; map->type == MSGPACK_OBJECT_MAP && i < map->via.map.size; i++) {
        const msgpack_object_kv *pair = &map->via.map.ptr[i];
        if (pair->key.type == MSGPACK_OBJECT_STR && pair->key.via.str.size == strlen(key) &&
            memcmp(pair->key.via.str.ptr, key, strlen(key)) == 0) {
            return pair->val.type == type ? &pair->val.via : NULL;
        }
    }
    return NULL;
}

static uint64_t number_or(const msgpack_object *map, const char *key, uint64_t fallback) {
    const msgpack_object_union *value = find(map, key, MSGPACK_OBJECT_POSITIVE_INTEGER);
    return value ? value->u64 : fallback;
}

static uint64_t required_threads(const msgpack_object *map) {
    const msgpack_object_union *shape = find(map, ".reqd_workgroup_size", MSGPACK_OBJECT_ARRAY);
    uint64_t threads = shape != NULL;
    for (size_t i = 0; shape && i < shape->array.size; i++) {
        const msgpack_object *size = &shape->array.ptr[i];
        threads *= size->type == MSGPACK_OBJECT_POSITIVE_INTEGER ? size->via.u64 : 0;
    }
    return threads;
}

static bool read_kernel(const msgpack_object *map, struct gt_code *code) {
    const msgpack_object_union *name = find(map, ".name", MSGPACK_OBJECT_STR);
    const msgpack_object_union *grows = find(map, ".uses_dynamic_stack", MSGPACK_OBJECT_BOOLEAN);
    if (!name || !name->str.size) {
        return false;
    }
    struct gt_code_kernel *kernel = gt_code_add_kernel(code, name->str.ptr, name->str.size);
    for (size_t i = 0; i < sizeof figure_keys / sizeof *figure_keys; i++) {
        kernel->figures[figure_keys[i].figure] = number_or(map, figure_keys[i].key, GT_UNKNOWN);
    }
    kernel->most_threads = number_or(map, ".max_flat_workgroup_size", 0);
    kernel->required_threads = required_threads(map);
    kernel->has_unbounded_stack = grows && grows->boolean;
    return true;
}

void gt_code_take_target(struct gt_code *code, const char *target, size_t size) {
    const char *arch = memmem(target, size, "gfx", 3);
    if (arch && !*code->arch) {
        size -= (size_t)(arch - target);
        snprintf(code->arch, sizeof code->arch, "%.*s",
                 (int)(size < sizeof code->arch ? size : sizeof code->arch - 1), arch);
    }
}

static bool read_root(const msgpack_object *root, struct gt_code *code, struct gt_error *error) {
    const msgpack_object_union *target = find(root, "amdhsa.target", MSGPACK_OBJECT_STR);
    const msgpack_object_union *kernels = find(root, "amdhsa.kernels", MSGPACK_OBJECT_ARRAY);
    if (target && target->str.size) {
        gt_code_take_target(code, target->str.ptr, target->str.size);
    }
    if (!kernels) {
        return gt_fail(error, GT_ERROR_FILE, "its metadata has no list of kernels");
    }
    bool ok = true;
    for (size_t i = 0; i < kernels->array.size; i++) {
        ok &= read_kernel(&kernels->array.ptr[i], code);
    }
    return ok || gt_fail(error, GT_ERROR_FILE, "a kernel in its metadata has no name");
}

bool gt_metadata_read(struct gt_bytes note, struct gt_code *code, struct gt_error *error) {
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    bool is_valid = gt_msgpack_is_complete(note) &&
                    msgpack_unpack_next(&unpacked, (const char *)note.data, note.size, NULL) ==
                        MSGPACK_UNPACK_SUCCESS;
    bool ok = is_valid ? read_root(&unpacked.data, code, error)
                       : gt_fail(error, GT_ERROR_FILE, "its metadata is not valid MessagePack");
    msgpack_unpacked_destroy(&unpacked);
    return ok;
}
