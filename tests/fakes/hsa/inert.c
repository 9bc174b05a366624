// Entry points that do nothing, and exist because HIP does not load without them. They ignore
// their arguments, so this file leaves out the headers that declare them.

enum {
    STATUS_SUCCESS = 0,
    STATUS_ERROR = 0x1000,
};

#define RETURNS(status, name) \
    int name(void);           \
    int name(void) {          \
        return status;        \
    }

// These succeed with nothing to do: all memory is host memory, every item is timed, and queues
// never compete.
RETURNS(STATUS_SUCCESS, hsa_amd_agents_allow_access)
RETURNS(STATUS_SUCCESS, hsa_amd_coherency_set_type)
RETURNS(STATUS_SUCCESS, hsa_amd_memory_unlock)
RETURNS(STATUS_SUCCESS, hsa_amd_profiling_async_copy_enable)
RETURNS(STATUS_SUCCESS, hsa_amd_profiling_set_profiler_enabled)
RETURNS(STATUS_SUCCESS, hsa_amd_queue_cu_set_mask)
RETURNS(STATUS_SUCCESS, hsa_amd_queue_set_priority)
RETURNS(STATUS_SUCCESS, hsa_memory_deregister)
RETURNS(STATUS_SUCCESS, hsa_memory_register)

// These also succeed with nothing to do. A code object reader owns no memory, and a variable's
// definition matters only to GPU code, which never runs.
RETURNS(STATUS_SUCCESS, hsa_code_object_reader_destroy)
RETURNS(STATUS_SUCCESS, hsa_executable_agent_global_variable_define)

// These features are not simulated, so their entry points fail.
RETURNS(STATUS_ERROR, hsa_amd_image_create)
RETURNS(STATUS_ERROR, hsa_amd_interop_map_buffer)
RETURNS(STATUS_ERROR, hsa_amd_interop_unmap_buffer)
RETURNS(STATUS_ERROR, hsa_amd_ipc_memory_attach)
RETURNS(STATUS_ERROR, hsa_amd_ipc_memory_create)
RETURNS(STATUS_ERROR, hsa_amd_ipc_memory_detach)
RETURNS(STATUS_ERROR, hsa_amd_signal_value_pointer)
RETURNS(STATUS_ERROR, hsa_amd_svm_attributes_get)
RETURNS(STATUS_ERROR, hsa_amd_svm_attributes_set)
RETURNS(STATUS_ERROR, hsa_amd_svm_prefetch_async)
RETURNS(STATUS_ERROR, hsa_amd_vmem_address_free)
RETURNS(STATUS_ERROR, hsa_amd_vmem_address_reserve)
RETURNS(STATUS_ERROR, hsa_amd_vmem_export_shareable_handle)
RETURNS(STATUS_ERROR, hsa_amd_vmem_get_access)
RETURNS(STATUS_ERROR, hsa_amd_vmem_handle_create)
RETURNS(STATUS_ERROR, hsa_amd_vmem_handle_release)
RETURNS(STATUS_ERROR, hsa_amd_vmem_import_shareable_handle)
RETURNS(STATUS_ERROR, hsa_amd_vmem_map)
RETURNS(STATUS_ERROR, hsa_amd_vmem_set_access)
RETURNS(STATUS_ERROR, hsa_amd_vmem_unmap)
RETURNS(STATUS_ERROR, hsa_ext_image_create)
RETURNS(STATUS_ERROR, hsa_ext_image_create_with_layout)
RETURNS(STATUS_ERROR, hsa_ext_image_data_get_info)
RETURNS(STATUS_ERROR, hsa_ext_image_destroy)
RETURNS(STATUS_ERROR, hsa_ext_image_export)
RETURNS(STATUS_ERROR, hsa_ext_image_import)
RETURNS(STATUS_ERROR, hsa_ext_sampler_create)
RETURNS(STATUS_ERROR, hsa_ext_sampler_destroy)
