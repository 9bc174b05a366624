// Under -fgpu-default-stream=per-thread, HIP 5.2's header renames hipEventRecord to
// hipEventRecord_spt, which its library does not export. Test programs link this definition from an
// archive, so it is used only if the runtime has none.
#define STREAM_PER_THREAD ((void *)2)

int hipEventRecord(void *event, void *stream);
__attribute__((visibility("hidden"))) int hipEventRecord_spt(void *event, void *stream);

int hipEventRecord_spt(void *event, void *stream) {
    return hipEventRecord(event, stream ? stream : STREAM_PER_THREAD);
}
