/* The worker is killed at random, again and again, while a program opens its device, loads, warms,
 * streams and restarts. Every call ends, and the resumed stream is right. */
#include "stress.h"
#include "support/process_stats.h"
#include "support/stream.h"

#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

STRESS_SUITE(kills);

enum { ITEMS = 200000, IN_ITEM = 2, OUT_ITEM = 3, HISTORY = 5 };
enum phase { OPENING, LOADING, WARMING, STREAMING, RESTARTING, CLOSING, PHASES };

static _Atomic enum phase phase;
static _Atomic double killed_at;
static atomic_bool killing;
static unsigned kills_in[PHASES];
static double longest_wait, longest_load; /* a load first lets the compiler finish */

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* ---- The killer ---- */

static void read_line(const char *path, char *line, int size)
{
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, size, file))
        *line = '\0';
    if (file)
        fclose(file);
}

/* The worker among this process's children, even before the library knows of it; or 0. */
static pid_t find_worker(void)
{
    glob_t lists;
    pid_t found = 0;
    if (glob("/proc/self/task/*/children", GLOB_NOSORT, NULL, &lists) != 0)
        return 0;
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        char children[256], path[64], name[32], *next = children;
        read_line(lists.gl_pathv[i], children, sizeof children);
        for (long pid; (pid = strtol(next, &next, 10)) > 0;) {
            snprintf(path, sizeof path, "/proc/%ld/comm", pid);
            read_line(path, name, sizeof name);
            found = strcmp(name, "worker\n") == 0 ? (pid_t)pid : found;
        }
    }
    globfree(&lists);
    return found;
}

/* Kills only if the pid still belongs to a living child. */
static bool kill_child(pid_t pid)
{
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0)
        return false;
    siginfo_t end = {0};
    bool lives =
        waitid(P_PIDFD, (id_t)pidfd, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && !end.si_pid;
    if (lives) {
        killed_at = now();
        kills_in[atomic_load(&phase)]++;
        syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0);
    }
    close(pidfd);
    return lives;
}

/* Each kill is aimed at one phase, as the longest phase would otherwise get nearly all kills. A
 * restart comes only after a kill, so it is hit by taking the next worker in whatever phase. */
static void *kill_workers(void *unused)
{
    uint64_t random = stress_seed();
    pid_t last = 0, worker;
    for (uint64_t left = stress_length(15, 1000); left > 0;) {
        enum phase aim = (enum phase)(random_next(&random) % CLOSING);
        while ((aim != RESTARTING && phase != aim) || (worker = find_worker()) == 0 ||
               worker == last)
            usleep(50);
        uint64_t scale = 64U << random_next(&random) % 7;
        usleep((useconds_t)(random_next(&random) % scale));
        if (kill_child(worker)) {
            last = worker;
            left--;
        }
    }
    killing = false;
    return unused;
}

/* ---- The program ---- */

static bool was_lost(ferry_status status)
{
    if (status == FERRY_OK)
        return false;
    double *longest = phase == LOADING ? &longest_load : &longest_wait;
    *longest = fmax(*longest, now() - killed_at);
    GIVES(FERRY_DEVICE_LOST, status);
    return true;
}

/* Restarts the device if the call found it lost. */
static bool must_repeat(ferry_status status)
{
    if (!was_lost(status))
        return false;
    enum phase before = atomic_exchange(&phase, RESTARTING);
    while (was_lost(ferry_device_restart(device)))
        continue;
    phase = before;
    return true;
}

struct stream {
    ferry_kernel *digest;
    uint8_t *in, *out, *expected; /* `in` starts with the history */
    uint64_t first;               /* of this run */
};

static ferry_status stage(ferry_chunk *chunk, void *user)
{
    const struct stream *stream = user;
    return ferry_launch(chunk->queue, stream->digest, chunk->items,
                        FERRY_ARGS(ferry_at(chunk->in, 0), ferry_at(chunk->out, 0),
                                   ferry_u64(chunk->items), ferry_u64(stream->first + chunk->first),
                                   ferry_u64(IN_ITEM), ferry_u64(OUT_ITEM), ferry_u64(HISTORY)),
                        NULL);
}

static uint8_t *digested(const uint8_t *in)
{
    uint8_t *out = scratch_zeros((size_t)ITEMS * OUT_ITEM);
    for (size_t i = 0; i < ITEMS; i++) {
        uint32_t hash = (uint32_t)i;
        for (size_t j = 0; j < (size_t)(HISTORY + 1) * IN_ITEM; j++)
            hash = hash * 31 + in[i * IN_ITEM + j];
        for (size_t j = 0; j < OUT_ITEM; j++)
            out[i * OUT_ITEM + j] = (uint8_t)((hash >> j * 8) + j);
    }
    return out;
}

static ferry_status run_the_rest(struct stream *stream)
{
    size_t left = ITEMS - stream->first, written = stream->first * OUT_ITEM;
    ferry_pipeline *pipeline;
    ferry_status status = ferry_pipeline_create(
        &device, 1,
        SIZED(ferry_pipeline_options, stage, stream, IN_ITEM, OUT_ITEM, HISTORY,
              .chunk_items = 1000, .initial_history = stream->in + stream->first * IN_ITEM),
        &pipeline);
    if (status != FERRY_OK)
        return status;
    status =
        run(pipeline,
            ferry_from_memory(stream->in + (HISTORY + stream->first) * IN_ITEM, left * IN_ITEM),
            ferry_to_memory(stream->out + written, left * OUT_ITEM));
    was_lost(status);
    ferry_pipeline_info info = pipeline_info(pipeline);
    SAME_BYTES(stream->out, stream->expected, written + info.bytes_out);
    EQUAL(info.bytes_done, info.items_done * OUT_ITEM);
    stream->first += info.items_done;
    ferry_pipeline_destroy(pipeline);
    return status;
}

static void warm_and_stream(struct stream *stream)
{
    phase = WARMING;
    ferry_pool *pool = new_pool(8 * MIB, 0);
    while (must_repeat(ferry_wait(ferry_pool_warm(pool), FERRY_FOREVER)))
        continue;
    EQUAL(pool_info(pool).reserved, 8 * MIB);

    phase = STREAMING;
    memset(stream->out, 0, (size_t)ITEMS * OUT_ITEM);
    stream->first = 0;
    while (must_repeat(run_the_rest(stream)))
        continue;
    EQUAL(stream->first, ITEMS);
    OK(ferry_pool_destroy(pool));
}

static void use_a_device(struct stream *stream)
{
    phase = OPENING;
    while (was_lost(ferry_open("process", NULL, &device)))
        continue;
    phase = LOADING;
    const char *path = scratch_built(TEST_KERNEL_DIR "/portable.c");
    while (must_repeat(ferry_kernel_load(device, path, "digest", &stream->digest)))
        continue;
    for (int round = 0; round < 3; round++)
        warm_and_stream(stream);
    phase = CLOSING;
    ferry_status status = ferry_close(device);
    HOLDS(status == FERRY_OK || status == FERRY_DEVICE_LOST);
    HOLDS(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

Test(kills, every_wait_ends_and_a_resumed_stream_is_right)
{
    if (access("/proc/thread-self/children", R_OK) != 0)
        cr_skip_test("this Linux does not list a thread's children, so a new worker is not found");
    struct stream stream = {.in = scratch_noise((size_t)(HISTORY + ITEMS) * IN_ITEM, stress_seed()),
                            .out = scratch_zeros((size_t)ITEMS * OUT_ITEM)};
    stream.expected = digested(stream.in);
    use_a_device(&stream);
    size_t descriptors = count_descriptors();

    pthread_t killer;
    killing = true;
    EQUAL(pthread_create(&killer, NULL, kill_workers, NULL), 0);
    while (killing)
        use_a_device(&stream);
    pthread_join(killer, NULL);

    EQUAL(count_descriptors(), descriptors);
    HOLDS(longest_wait > 0);
    stress_report(
        "kills while opening %u, loading %u, warming %u, streaming %u, restarting %u, "
        "closing %u; the longest wait ended %.0f ms after its kill, and the longest load %.0f ms",
        kills_in[OPENING], kills_in[LOADING], kills_in[WARMING], kills_in[STREAMING],
        kills_in[RESTARTING], kills_in[CLOSING], longest_wait * 1000, longest_load * 1000);
    HOLDS(!stress_is_long() || longest_wait < 1);
}
