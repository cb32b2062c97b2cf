/* Fuzzes what the library reads from a worker. The input is a script for forger.c, which runs in a
 * real worker. Whatever the script does, each call must return a fitting status, and the close must
 * leave nothing behind. */
#include "forger.h"
#include "fuzz.h"

#include <dirent.h>
#include <errno.h>
#include <ferry.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define SEED(...)                                                                                  \
    fuzz_seed((const struct action[]){__VA_ARGS__}, sizeof((const struct action[]){__VA_ARGS__}))

enum { MAX_ACTIONS = 16 };

struct script {
    ferry_kernel *forge;
    const void *actions;
    size_t count;
};

void fuzz_set_up(void)
{
    /* Workers are meant to crash, and this keeps that quiet and quick. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    setenv("ASAN_OPTIONS", "detect_leaks=0:handle_segv=0", 1);
    setenv("TSAN_OPTIONS", "atexit_sleep_ms=0:handle_segv=0:report_bugs=0", 1);

    fuzz_seed("", 0);
    SEED({FORGE_FINISHED, 1, 0}, {FORGE_DOORBELL, 3, 0}, {FORGE_FINISHED, -2, 0});
    SEED({FORGE_WORD, 0, UINT64_MAX}, {FORGE_WORD, 16, 1}, {FORGE_DOORBELL, 100, 0});
    SEED({FORGE_TIMES, 1, UINT64_MAX}, {FORGE_FINISHED, 1, 0}, {FORGE_DOORBELL, 1, 0});
    SEED({FORGE_REPLY, FERRY_PENDING, 0}, {FORGE_REPLY, FERRY_NO_MEMORY, 0});
    SEED({FORGE_REPLY, FERRY_OK, UINT64_MAX}, {FORGE_REPLY, FERRY_OK, 0});
    SEED({FORGE_TIMES, 1, UINT64_MAX}, {FORGE_FINISHED, 1, 0}, {FORGE_END, 1, 0});
    SEED({FORGE_BAD_SIZE, 0, 3});
    SEED({FORGE_FAULT, SIGSEGV, 4096}, {FORGE_END, -1, 0});
    SEED({FORGE_FAULT, -100, 0}, {FORGE_END, 3, 0});
}

static size_t count_descriptors(void)
{
    size_t count = 0;
    DIR *listing = opendir("/proc/self/fd");
    MUST(listing);
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

/* Checks that the script can explain `status`, and returns whether it is FERRY_OK. An empty script
 * must give FERRY_OK. */
static bool check(const struct script *script, ferry_status status)
{
    if (status == FERRY_OK)
        return true;
    MUST(script->count > 0 && *ferry_error() && strlen(ferry_error()) < 2 * (size_t)PATH_MAX);
    MUST(status == FERRY_DEVICE_LOST || status == FERRY_NO_MEMORY || status == FERRY_UNAVAILABLE);
    return false;
}

static ferry_status launch(ferry_queue *queue, const struct script *script, size_t count,
                           ferry_signal *done)
{
    ferry_arg actions = ferry_value(script->actions, count * sizeof(struct action));
    return ferry_launch(queue, script->forge, 1, FERRY_ARGS(actions, ferry_u64(count)), done);
}

static ferry_status stage(ferry_chunk *chunk, void *user)
{
    const struct script *script = user;
    return launch(chunk->queue, script, chunk->first == 0 ? script->count : 0, NULL);
}

/* A pipeline keeps several launches in flight, and reads their times too. */
static void run_script(ferry_device *device, struct script *script)
{
    ferry_pipeline *pipeline;
    ferry_pipeline_options options = {sizeof options, stage, script, .chunk_items = 1, .depth = 3};
    ferry_pipeline_info info = {.struct_size = sizeof info};
    ferry_signal done;
    char out[4] = "";
    MUST(ferry_pipeline_create(&device, 1, &options, &pipeline) == FERRY_OK);
    MUST(ferry_pipeline_run(pipeline, ferry_from_memory("abc", 3), ferry_to_memory(out, 3),
                            &done) == FERRY_OK);
    bool whole = check(script, ferry_wait(done, 60));
    MUST(ferry_pipeline_describe(pipeline, &info) == FERRY_OK);
    MUST(info.bytes_out <= 3 && (!whole || info.bytes_out == 3));
    MUST(memcmp(out, "abc", info.bytes_out) == 0);
    MUST(info.device_seconds >= 0 && info.device_seconds < 120);
}

/* Each request takes the next reply, which may be forged, and later calls use that reply's
 * value. */
static void make_requests(ferry_device *device, struct script *script)
{
    ferry_pool *pool;
    ferry_queue *queue;
    ferry_buffer buffer;
    ferry_signal done;
    MUST(ferry_queue_create(device, NULL, &queue) == FERRY_OK);
    if (check(script, ferry_pool_create(device, NULL, &pool)) &&
        check(script, ferry_alloc(pool, 1, 0, &buffer)))
        MUST(ferry_free(buffer) == FERRY_OK);
    if (check(script, ferry_kernel_load(device, FUZZ_FORGER, "forge", &script->forge)) &&
        check(script, launch(queue, script, 0, &done)))
        check(script, ferry_wait(done, 60));
}

void fuzz_try(const char *input, size_t size)
{
    static size_t descriptors; /* libuv keeps a few from its first use on */
    struct script script = {.actions = input,
                            .count = MIN(size / sizeof(struct action), MAX_ACTIONS)};
    ferry_device *device;
    ferry_device_options options = {sizeof options, .kernel_timeout = 10};
    MUST(ferry_open("process", &options, &device) == FERRY_OK);
    MUST(ferry_kernel_load(device, FUZZ_FORGER, "forge", &script.forge) == FERRY_OK);
    run_script(device, &script);
    make_requests(device, &script);
    check(&script, ferry_close(device));

    MUST(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    descriptors = descriptors ? descriptors : count_descriptors();
    MUST(count_descriptors() == descriptors);
}
