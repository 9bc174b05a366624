// HIP 5.2's header turns hipEventRecord into this under -fgpu-default-stream=per-thread, but its
// library does not export it. Test programs link it from an archive, so a real one wins.
#define STREAM_PER_THREAD ((void *)2)

int hipEventRecord(void *event, void *stream);
__attribute__((visibility("hidden"))) int hipEventRecord_spt(void *event, void *stream);

int hipEventRecord_spt(void *event, void *stream) {
    return hipEventRecord(event, stream ? stream : STREAM_PER_THREAD);
}
