/* Streams from memory to memory as on a machine with 16 cores, where many threads share each
 * chunk's copy. Fails if a byte is wrong, or if a run starts a thread. */
#include <ferry.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

enum { CORES = 16, BYTES = 24 << 20, RUNS = 4 };

static unsigned char in[BYTES], out[BYTES];

/* The library counts the cores with this. */
__attribute__((visibility("default"))) int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set)
{
    (void)pid;
    CPU_ZERO_S(size, set);
    for (size_t core = 0; core < CORES; core++)
        CPU_SET_S(core, size, set);
    return 0;
}

static size_t count_threads(void)
{
    glob_t paths = {0};
    glob("/proc/self/task/*", GLOB_NOSORT, NULL, &paths);
    size_t count = paths.gl_pathc;
    globfree(&paths);
    return count;
}

static ferry_status pass(ferry_chunk *chunk, void *user)
{
    (void)chunk, (void)user;
    return FERRY_OK;
}

static int complain(const char *why)
{
    fprintf(stderr, "%s\n", why);
    return 1;
}

int main(void)
{
    for (size_t i = 0; i < BYTES; i++)
        in[i] = (unsigned char)(i % 251);

    ferry_device *device;
    ferry_pipeline *pipeline;
    ferry_pipeline_options options = {
        .struct_size = sizeof options, .stage = pass, .chunk_items = 1000003};
    if (ferry_open("host", NULL, &device) || ferry_pipeline_create(&device, 1, &options, &pipeline))
        return complain(ferry_error());

    size_t threads = count_threads();
    for (size_t skip = 0; skip < RUNS; skip++) {
        ferry_signal done;
        if (ferry_pipeline_run(pipeline, ferry_from_memory(in + skip, BYTES - skip),
                               ferry_to_memory(out, BYTES), &done) ||
            ferry_wait(done, FERRY_FOREVER))
            return complain(ferry_error());
        if (memcmp(out, in + skip, BYTES - skip) != 0)
            return complain("the output is wrong");
    }
    if (count_threads() != threads)
        return complain("a run has started a thread");
    return ferry_close(device) ? complain(ferry_error()) : 0;
}
