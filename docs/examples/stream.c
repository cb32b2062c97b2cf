#include <ferry.h>
#include <stdio.h>

static const char *source = "#include <ferry/kernel.h>\n"
                            "FERRY_KERNEL void upper(FERRY_GLOBAL char *s, uint64_t n)\n"
                            "{ FERRY_FOR(i, n) s[i] -= s[i] >= 'a' && s[i] <= 'z' ? 32 : 0; }";

static ferry_status stage(ferry_chunk *chunk, void *kernel)
{
    return ferry_launch(chunk->queue, kernel, chunk->items,
                        FERRY_ARGS(ferry_at(chunk->in, 0), ferry_u64(chunk->items)), NULL);
}

int main(void)
{
    ferry_device *device;
    ferry_kernel *kernel;
    ferry_pipeline *pipeline;
    ferry_signal done;
    if (ferry_open(NULL, NULL, &device) || ferry_kernel_build(device, source, "upper", &kernel))
        return fprintf(stderr, "%s\n", ferry_error()), 1;
    ferry_pipeline_options options = {
        .struct_size = sizeof options, .stage = stage, .user = kernel};
    if (ferry_pipeline_create(&device, 1, &options, &pipeline) ||
        ferry_pipeline_run(pipeline, ferry_from_fd(0), ferry_to_fd(1), &done) ||
        ferry_wait(done, FERRY_FOREVER) || ferry_close(device))
        return fprintf(stderr, "%s\n", ferry_error()), 1;
}
