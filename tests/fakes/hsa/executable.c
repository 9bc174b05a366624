// Code objects. Their symbols and their variables' initial values are loaded, but their code is
// never run. HIP passes them on from a compiler, so they are trusted to be well formed.
#include "tests/fakes/hsa/internal.h"

#include <elf.h>
#include <stdlib.h>

struct symbol {
    struct symbol *next;
    char *name;
    size_t size;
    void *variable; // NULL for a kernel
    struct sim_kernel kernel;
};

struct executable {
    struct symbol *symbols;
};

static const char DESCRIPTOR_SUFFIX[] = ".kd";

static struct executable *executable_of(hsa_executable_t handle) {
    return (struct executable *)handle.handle;
}

// Copies the headers out with memcpy, because HIP's code objects are not always aligned.
static Elf64_Shdr section_at(const char *image, size_t index) {
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    Elf64_Shdr section = {0};
    if (index < header.e_shnum) {
        memcpy(&section, image + header.e_shoff + index * sizeof section, sizeof section);
    }
    return section;
}

static struct symbol *load_symbol(const char *image, const Elf64_Sym *entry, const char *name) {
    struct symbol *symbol = sim_allocate(sizeof *symbol);
    symbol->name = sim_copy_text(name);
    symbol->size = entry->st_size;

    void *contents;
    const char *suffix = strrchr(name, '.');
    if (suffix && strcmp(suffix, DESCRIPTOR_SUFFIX) == 0 &&
        symbol->size == sizeof symbol->kernel.descriptor) {
        symbol->kernel.name = sim_copy_text(name);
        symbol->kernel.name[suffix - name] = '\0';
        contents = symbol->kernel.descriptor;
    } else {
        contents = symbol->variable = sim_allocate(symbol->size);
    }
    const Elf64_Shdr section = section_at(image, entry->st_shndx);
    if (section.sh_type == SHT_PROGBITS) {
        memcpy(contents, image + section.sh_offset + (entry->st_value - section.sh_addr),
               symbol->size);
    }
    return symbol;
}

static void load_symbols(struct executable *executable, const char *image,
                         const Elf64_Shdr *table) {
    const char *names = image + section_at(image, table->sh_link).sh_offset;
    for (size_t offset = 0; offset < table->sh_size; offset += sizeof(Elf64_Sym)) {
        Elf64_Sym entry;
        memcpy(&entry, image + table->sh_offset + offset, sizeof entry);
        if (ELF64_ST_TYPE(entry.st_info) == STT_OBJECT && entry.st_shndx != SHN_UNDEF) {
            struct symbol *symbol = load_symbol(image, &entry, names + entry.st_name);
            symbol->next = executable->symbols;
            executable->symbols = symbol;
        }
    }
}

static struct symbol *find_symbol(const struct executable *executable, const char *name) {
    struct symbol *symbol = executable->symbols;
    while (symbol && strcmp(symbol->name, name) != 0) {
        symbol = symbol->next;
    }
    return symbol;
}

hsa_status_t
hsa_code_object_reader_create_from_memory(const void *code_object, size_t size,
                                          hsa_code_object_reader_t *code_object_reader) {
    if (size < sizeof(Elf64_Ehdr) || memcmp(code_object, ELFMAG, SELFMAG) != 0) {
        return HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
    }
    code_object_reader->handle = (uintptr_t)code_object;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t
hsa_executable_create_alt(hsa_profile_t profile,
                          hsa_default_float_rounding_mode_t default_float_rounding_mode,
                          const char *options, hsa_executable_t *executable) {
    (void)profile, (void)default_float_rounding_mode, (void)options;
    executable->handle = (uintptr_t)sim_allocate(sizeof(struct executable));
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t executable, hsa_agent_t agent,
                                                   hsa_code_object_reader_t code_object_reader,
                                                   const char *options,
                                                   hsa_loaded_code_object_t *loaded_code_object) {
    (void)agent, (void)options;
    const char *image = (const char *)code_object_reader.handle;
    for (size_t i = 1; section_at(image, i).sh_type != SHT_NULL; i++) {
        const Elf64_Shdr section = section_at(image, i);
        if (section.sh_type == SHT_DYNSYM) {
            load_symbols(executable_of(executable), image, &section);
        }
    }
    if (loaded_code_object) {
        loaded_code_object->handle = executable.handle;
    }
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_freeze(hsa_executable_t executable, const char *options) {
    (void)options;
    const struct executable *frozen = executable_of(executable);
    // HIP's built-in kernels have the same names in 5.2 and 6.3, but different parameters. This
    // kernel exists only in 6.3, so it tells the versions apart.
    const bool hip6_blits = find_symbol(frozen, "__amd_rocclr_initHeap.kd") != NULL;
    for (struct symbol *symbol = frozen->symbols; symbol; symbol = symbol->next) {
        if (!symbol->variable) {
            symbol->kernel.twin = sim_find_twin(symbol->kernel.name, hip6_blits);
        }
    }
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_destroy(hsa_executable_t executable) {
    struct executable *destroyed = executable_of(executable);
    while (destroyed->symbols) {
        struct symbol *symbol = destroyed->symbols;
        destroyed->symbols = symbol->next;
        free(symbol->name);
        free(symbol->variable);
        free(symbol->kernel.name);
        free(symbol);
    }
    free(destroyed);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t executable, const char *symbol_name,
                                               const hsa_agent_t *agent,
                                               hsa_executable_symbol_t *symbol) {
    (void)agent;
    symbol->handle = (uintptr_t)find_symbol(executable_of(executable), symbol_name);
    return symbol->handle ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
}

hsa_status_t hsa_executable_iterate_symbols(hsa_executable_t executable,
                                            hsa_status_t (*callback)(hsa_executable_t exec,
                                                                     hsa_executable_symbol_t symbol,
                                                                     void *data),
                                            void *data) {
    hsa_status_t status = HSA_STATUS_SUCCESS;
    for (struct symbol *symbol = executable_of(executable)->symbols;
         symbol && status == HSA_STATUS_SUCCESS; symbol = symbol->next) {
        status = callback(executable, (hsa_executable_symbol_t){(uintptr_t)symbol}, data);
    }
    return status;
}

// Answers a query with one of the three 32-bit sizes at the start of a kernel's descriptor. `index`
// is 0 for LDS, 1 for scratch and 2 for kernel arguments.
static hsa_status_t answer_size(void *value, const struct symbol *symbol, size_t index) {
    memcpy(value, symbol->kernel.descriptor + index * sizeof(uint32_t), sizeof(uint32_t));
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t executable_symbol,
                                            hsa_executable_symbol_info_t attribute, void *value) {
    const struct symbol *symbol = (const struct symbol *)executable_symbol.handle;
    switch (attribute) {
    case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
        return ANSWER(value, hsa_symbol_kind_t,
                      symbol->variable ? HSA_SYMBOL_KIND_VARIABLE : HSA_SYMBOL_KIND_KERNEL);
    case HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH:
        return ANSWER(value, uint32_t, strlen(symbol->name));
    case HSA_EXECUTABLE_SYMBOL_INFO_NAME:
        // NOLINTNEXTLINE(bugprone-not-null-terminated-result): the caller leaves no room for one.
        memcpy(value, symbol->name, strlen(symbol->name));
        return HSA_STATUS_SUCCESS;
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS:
        return ANSWER(value, uint64_t, (uintptr_t)symbol->variable);
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE:
        return ANSWER(value, uint32_t, symbol->size);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
        return ANSWER(value, uint64_t, (uintptr_t)&symbol->kernel);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE:
        return answer_size(value, symbol, 0);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE:
        return answer_size(value, symbol, 1);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE:
        return answer_size(value, symbol, 2);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_ALIGNMENT:
        return ANSWER(value, uint32_t, 16);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
        return ANSWER(value, bool, false);
    default:
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
}
