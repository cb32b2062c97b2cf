/* Large numbers and long runs: what the process holds stays flat, and counters pass 2^32. */
#include "stress.h"
#include "support/process_stats.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

STRESS_SUITE(scale);

/* ---- What is held ---- */

/* The library starts threads as it first needs them, so a late round may still find a use for a
 * few more, each with a stack and a heap. */
#define SPARE_THREADS 4
#define SPARE_BYTES (4 * MIB)

struct holdings {
    size_t bytes, descriptors, threads;
};

static size_t resident_bytes(int64_t pid)
{
    char text[128];
    snprintf(text, sizeof text, "/proc/%d/statm", (int)pid);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    const char *second = fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
    fclose(file);
    return second ? strtoul(second, NULL, 10) * (size_t)getpagesize() : 0;
}

/* The bytes include those of `worker`, unless it is 0. */
static struct holdings holdings(int64_t worker)
{
    return (struct holdings){resident_bytes(getpid()) + (worker ? resident_bytes(worker) : 0),
                             count_descriptors(), count_threads()};
}

static void check_flat(const char *what, struct holdings early, struct holdings late)
{
    stress_report("%s: %zu -> %zu KiB, %zu -> %zu descriptors, %zu -> %zu threads", what,
                  early.bytes / KIB, late.bytes / KIB, early.descriptors, late.descriptors,
                  early.threads, late.threads);
    HOLDS(early.bytes > 0);
#ifndef TEST_SANITIZED /* a sanitizer keeps what is freed, and finds leaks itself */
    AT_MOST(late.bytes, early.bytes + SPARE_BYTES);
#endif
    EQUAL(late.descriptors, early.descriptors);
    AT_MOST(late.threads, early.threads + SPARE_THREADS);
}

/* The first two rounds take what the others reuse. */
static void repeat(const char *what, void (*round)(size_t count), size_t count, uint64_t rounds)
{
    int64_t worker = device ? device_info(device).pid : 0;
    round(count);
    round(count);
    struct holdings early = holdings(worker);
    for (uint64_t i = 2; i < rounds; i++)
        round(count);
    check_flat(scratch_format("%zu rounds of %zu %s", (size_t)rounds, count, what), early,
               holdings(worker));
}

static void open_process(void)
{
    setenv("FERRY_DEVICE", "process", 1);
    fixture_set_up();
}

/* ---- Buffers ---- */

static size_t size_of_buffer(size_t index)
{
    return index % 1000 == 0 ? 20 * KIB : sizeof(uint32_t) * (1 + index % 100);
}

static void hold_buffers(size_t count)
{
    enum { STRIDE = 7919 }; /* a prime, so that they are freed in a scattered order */
    static ferry_buffer buffers[100000];
    static uint32_t words[COUNT(buffers)];
    ferry_pool *pool = ferry_device_pool(device);
    size_t bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        buffers[i] = new_buffer(pool, size_of_buffer(i));
        bytes += size_of_buffer(i);
        OK(ferry_fill(queue, buffers[i], 0, size_of_buffer(i), &i, sizeof i, NULL));
    }
    EQUAL(pool_info(pool).buffers, count);
    EQUAL(pool_info(pool).in_use, bytes);

    memset(words, 0xff, sizeof words);
    for (size_t n = 0; n < count; n++) {
        size_t i = n * STRIDE % count, last = size_of_buffer(i) - sizeof *words;
        OK(ferry_read(queue, &words[i], buffers[i], last, sizeof *words, NULL));
        OK(ferry_free(buffers[i]));
    }
    OK(ferry_finish(queue));
    for (size_t i = 0; i < count; i++)
        EQUAL(words[i], i);
    EQUAL(pool_info(pool).in_use, 0);
}

Test(scale, many_live_buffers)
{
    open_process();
    repeat("buffers", hold_buffers, stress_length(5000, 100000), stress_length(4, 50));
}

/* ---- Queued work ---- */

static void queue_work(size_t count)
{
    ferry_queue *deep;
    OK(ferry_queue_create(device, SIZED(ferry_queue_options, .backlog = count + 1), &deep));
    static ferry_kernel *add;
    add = add ? add : portable_kernel(device, "add");
    ferry_buffer total = new_words(device, 1, 0);
    static uint32_t seen[5000];
    memset(seen, 0, sizeof seen);

    ferry_signal first = {0}, last = {0};
    struct gate *gate = hold_queue(deep);
    for (size_t i = 0; i < count / 2; i++) {
        OK(ferry_launch(deep, add, 1, FERRY_ARGS(ferry_at(total, 0), ferry_u32(1), ferry_u64(1)),
                        i == 0 ? &first : NULL));
        OK(ferry_read(deep, &seen[i], total, 0, sizeof *seen, &last));
    }
    OK(ferry_free(total));
    GIVES(FERRY_PENDING, ferry_wait(first, 0));
    gate_open(gate);
    OK(ferry_wait(last, FERRY_FOREVER));
    for (size_t i = 0; i < count / 2; i++)
        EQUAL(seen[i], i + 1);
    OK(ferry_queue_destroy(deep));
}

Test(scale, much_queued_work)
{
    open_process();
    repeat("queued operations", queue_work, stress_length(1000, 10000), stress_length(4, 12));
}

/* ---- Opens and closes ---- */

static void open_and_close(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        setenv("FERRY_DEVICE", i % 2 ? "host" : "process", 1);
        ferry_device *fresh = open_device(SIZED(ferry_device_options, .reserve = 2 * MIB));
        int64_t pid = device_info(fresh).pid;
        ferry_queue *own = new_queue(fresh);
        uint32_t word = 0;
        OK(ferry_read(own, &word, new_words(fresh, 1, 42), 0, sizeof word, NULL));
        OK(close_device(fresh)); /* with the queue and the buffer */
        EQUAL(word, 42);
        HOLDS(pid == getpid() || !process_exists(pid));
    }
}

Test(scale, many_opens_and_closes)
{
    repeat("opens and closes", open_and_close, 2, stress_length(6, 1000));
}

/* ---- A long stream ----
 *
 * The first word of each page holds its place in the stream. The source writes it, the kernel
 * takes away what `first` says that it is and adds the complement, and the sink checks that. */

enum { PAGE = 4096 };

static const char turn_stamps[] =
    "#include <ferry/kernel.h>\n"
    "FERRY_KERNEL void turn(FERRY_GLOBAL uint64_t *words, uint64_t first, uint64_t pages) {\n"
    "    FERRY_FOR(i, pages) words[i * 512] += ~(first + i * 4096) - (first + i * 4096);\n"
    "}\n";

struct stream {
    ferry_kernel *turn;
    int64_t worker;
    uint64_t length, given, taken;
    struct holdings early, late;
};

static ferry_status give(void *to, size_t capacity, size_t *bytes, void *user)
{
    struct stream *stream = user;
    *bytes = stream->given < stream->length ? capacity : 0;
    for (size_t at = 0; at < *bytes; at += PAGE, stream->given += PAGE)
        memcpy((char *)to + at, &stream->given, sizeof stream->given);
    return FERRY_OK;
}

static ferry_status turn(ferry_chunk *chunk, void *user)
{
    const struct stream *stream = user;
    uint64_t pages = chunk->items / PAGE;
    return ferry_launch(
        chunk->queue, stream->turn, pages,
        FERRY_ARGS(ferry_at(chunk->in, 0), ferry_u64(chunk->first), ferry_u64(pages)), NULL);
}

static ferry_status take(const void *from, size_t bytes, void *user)
{
    struct stream *stream = user;
    for (size_t at = 0; at < bytes; at += PAGE, stream->taken += PAGE)
        if (memcmp((const char *)from + at, &(uint64_t){~stream->taken}, sizeof(uint64_t)) != 0)
            return FERRY_INVALID;
    if (stream->taken == GIB)
        stream->early = holdings(stream->worker);
    if (stream->taken == stream->length)
        stream->late = holdings(stream->worker);
    return FERRY_OK;
}

Test(scale, a_long_stream)
{
    open_process();
    struct stream stream = {.worker = device_info(device).pid,
                            .length = stress_length(4 * GIB + 8 * MIB, 1024 * GIB)};
    OK(ferry_kernel_build(device, turn_stamps, NULL, &stream.turn));
    ferry_pipeline *pipeline;
    OK(ferry_pipeline_create(
        &device, 1,
        SIZED(ferry_pipeline_options, .stage = turn, .user = &stream, .chunk_items = 4 * MIB),
        &pipeline));
    ferry_signal done;
    OK(ferry_pipeline_run(pipeline, ferry_from_callback(give, &stream),
                          ferry_to_callback(take, &stream), &done));
    OK(ferry_wait(done, FERRY_FOREVER));

    ferry_pipeline_info info = {.struct_size = sizeof info};
    OK(ferry_pipeline_describe(pipeline, &info));
    EQUAL(stream.taken, stream.length);
    EQUAL(info.bytes_in, stream.length);
    EQUAL(info.bytes_out, stream.length);
    EQUAL(info.chunks, stream.length / (4 * MIB));
    EQUAL(device_info(device).launches, info.chunks);
    EQUAL(device_info(device).bytes_to_device, stream.length);
    EQUAL(device_info(device).bytes_to_host, stream.length);
    check_flat(scratch_format("%zu GiB", (size_t)(stream.length / GIB)), stream.early, stream.late);
}
