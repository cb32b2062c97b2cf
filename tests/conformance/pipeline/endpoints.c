/* Every kind of source and sink, working and failing. */
#include "support/fixture.h"
#include "support/peer.h"
#include "support/stream.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* More than a pipe or a socket holds, and no multiple of the chunk. */
enum { ITEMS = 600001, BYTES = 4 * ITEMS, CHUNK_ITEMS = 30000 };

static ferry_pipeline *pipeline;
static uint32_t *in, *out, *expected;

static void set_up(void)
{
    fixture_set_up();
    pipeline = triple_pipeline(SIZED(ferry_pipeline_options, .chunk_items = CHUNK_ITEMS));
    in = scratch_noise(BYTES, 1);
    out = scratch_zeros(BYTES);
    expected = tripled(in, ITEMS);
}

SUITE_WITH(pipeline_endpoints, set_up);

/* Runs between two descriptors, which must stay open with the flags that they had. */
static void run_between(int source, int sink)
{
    int source_flags = fcntl(source, F_GETFL), sink_flags = fcntl(sink, F_GETFL);
    OK(run(pipeline, ferry_from_fd(source), ferry_to_fd(sink)));
    EQUAL(fcntl(source, F_GETFL), source_flags);
    EQUAL(fcntl(sink, F_GETFL), sink_flags);
}

/* Sends `in` to `feed`, through the pipeline, and collects the result from `drain`. */
static void check_stream(int feed, int source, int sink, int drain, int flags)
{
    EQUAL(fcntl(source, F_SETFL, flags), 0);
    EQUAL(fcntl(sink, F_SETFL, flags), 0);
    uint8_t *result = scratch_zeros(BYTES);
    struct peer *feeder = peer_feed(feed, in, BYTES, 50000, 1);
    struct peer *drainer = peer_drain(drain, result, BYTES);
    run_between(source, sink);
    EQUAL(peer_join(feeder), BYTES);
    EQUAL(peer_join(drainer), BYTES);
    SAME_BYTES(result, expected, BYTES);
}

Test(pipeline_endpoints, files_are_used_from_their_present_position)
{
    require_speed();
    const char *path = scratch_text("out", "head");
    int source = open(scratch_file("in", in, BYTES), O_RDONLY), sink = open(path, O_WRONLY);
    EQUAL(lseek(source, 44, SEEK_SET), 44);
    EQUAL(lseek(sink, 4, SEEK_SET), 4);
    run_between(source, sink);
    EQUAL(lseek(source, 0, SEEK_CUR), BYTES);
    EQUAL(lseek(sink, 0, SEEK_CUR), 4 + BYTES - 44);

    size_t bytes;
    const char *written = scratch_read(path, &bytes);
    EQUAL(bytes, 4 + BYTES - 44);
    SAME_BYTES(written, "head", 4);
    SAME_BYTES(written + 4, expected + 11, BYTES - 44);
}

Test(pipeline_endpoints, a_file_opened_for_appending_is_appended_to)
{
    require_speed();
    const char *path = scratch_text("out", "head");
    run_between(open(scratch_file("in", in, BYTES), O_RDONLY), open(path, O_WRONLY | O_APPEND));
    size_t bytes;
    const char *written = scratch_read(path, &bytes);
    EQUAL(bytes, 4 + BYTES);
    SAME_BYTES(written + 4, expected, BYTES);
}

static const int modes[] = {0, O_NONBLOCK};

Test(pipeline_endpoints, pipes_may_block_or_not)
{
    require_speed();
    for (size_t i = 0; i < COUNT(modes); i++) {
        int a[2], b[2];
        HOLDS(pipe(a) == 0 && pipe(b) == 0);
        check_stream(a[1], a[0], b[1], b[0], modes[i]);
    }
}

static void open_fifo(const char *name, int ends[2])
{
    const char *path = scratch_path(name);
    EQUAL(mkfifo(path, 0600), 0);
    ends[0] = open(path, O_RDONLY | O_NONBLOCK);
    ends[1] = open(path, O_WRONLY);
    EQUAL(fcntl(ends[0], F_SETFL, 0), 0);
    EQUAL(unlink(path), 0);
}

Test(pipeline_endpoints, fifos_may_block_or_not)
{
    require_speed();
    for (size_t i = 0; i < COUNT(modes); i++) {
        int a[2], b[2];
        open_fifo("a", a);
        open_fifo("b", b);
        check_stream(a[1], a[0], b[1], b[0], modes[i]);
    }
}

Test(pipeline_endpoints, sockets_may_block_or_not)
{
    require_speed();
    for (size_t i = 0; i < COUNT(modes); i++) {
        int a[2], b[2];
        EQUAL(socketpair(AF_UNIX, SOCK_STREAM, 0, a), 0);
        EQUAL(socketpair(AF_UNIX, SOCK_STREAM, 0, b), 0);
        check_stream(a[1], a[0], b[1], b[0], modes[i]);
    }
}

Test(pipeline_endpoints, one_socket_may_be_both)
{
    require_speed();
    for (size_t i = 0; i < COUNT(modes); i++) {
        int ends[2];
        EQUAL(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
        check_stream(ends[1], ends[0], ends[0], ends[1], modes[i]);
    }
}

Test(pipeline_endpoints, a_descriptor_keeps_its_flags_during_the_run_too)
{
    int ends[2];
    EQUAL(pipe(ends), 0);
    struct memory_endpoint sink = {.bytes = (uint8_t *)out, .size = BYTES};
    ferry_signal done = start_run(pipeline, ferry_from_fd(ends[0]), to_memory_endpoint(&sink));
    EQUAL(write(ends[1], in, 4 * CHUNK_ITEMS), 4 * CHUNK_ITEMS);
    AWAIT(sink.at > 0);
    EQUAL(fcntl(ends[0], F_GETFL) & O_NONBLOCK, 0);
    close(ends[1]);
    OK(ferry_wait(done, FERRY_FOREVER));
}

Test(pipeline_endpoints, a_closed_reader_is_an_error_and_no_signal)
{
    signal(SIGPIPE, SIG_DFL);
    for (int is_socket = 0; is_socket < 2; is_socket++) {
        int ends[2];
        EQUAL(is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends), 0);
        ferry_signal done = start_run(pipeline, ferry_from_memory(in, BYTES), ferry_to_fd(ends[1]));
        EQUAL(peer_join(peer_drain(ends[0], out, 1000)), 1000);
        close(ends[0]);
        GIVES(FERRY_IO, ferry_wait(done, FERRY_FOREVER));
        SAME_BYTES(out, expected, 1000);
        GIVES(FERRY_IO, run(pipeline, ferry_from_memory(in, 4), ferry_to_fd(ends[1])));
    }
}

Test(pipeline_endpoints, a_descriptor_that_fails_gives_the_systems_reason)
{
    GIVES(FERRY_IO,
          run(pipeline, ferry_from_memory(in, BYTES), ferry_to_fd(open("/dev/full", O_WRONLY))));
    ERROR_SAYS("No space left");
    GIVES(FERRY_IO,
          run(pipeline, ferry_from_fd(open(scratch_path("."), O_RDONLY)), ferry_to_nothing()));
    ERROR_SAYS("Is a directory");
}

Test(pipeline_endpoints, ends_that_can_never_work_are_refused)
{
    const ferry_source sources[] = {
        {{0}}, ferry_from_fd(-1), ferry_from_memory(NULL, 4), ferry_from_callback(NULL, NULL)};
    const ferry_sink sinks[] = {
        {{0}}, ferry_to_fd(-1), ferry_to_memory(NULL, 4), ferry_to_callback(NULL, NULL)};
    for (size_t i = 0; i < COUNT(sources); i++) {
        GIVES(FERRY_INVALID, ferry_pipeline_run(pipeline, sources[i], ferry_to_nothing(), NULL));
        GIVES(FERRY_INVALID, ferry_pipeline_run(pipeline, ferry_from_nothing(1), sinks[i], NULL));
    }
    OK(run(pipeline, ferry_from_nothing(1), ferry_to_nothing()));
}

Test(pipeline_endpoints, memory_that_is_too_small_holds_a_prefix_and_is_not_overrun)
{
    require_speed();
    GIVES(FERRY_OUT_OF_RANGE,
          run(pipeline, ferry_from_memory(in, BYTES), ferry_to_memory(out, BYTES - 4)));
    size_t given = pipeline_info(pipeline).bytes_out;
    AT_MOST(given, BYTES - 4);
    SAME_BYTES(out, expected, given);
    EQUAL(out[ITEMS - 1], 0);
}

Test(pipeline_endpoints, memory_may_be_overwritten_from_its_start)
{
    require_speed();
    OK(run(pipeline, ferry_from_memory(in, BYTES), ferry_to_memory(in, BYTES)));
    SAME_BYTES(in, expected, BYTES);
}

Test(pipeline_endpoints, any_other_overlap_of_memory_is_refused)
{
    GIVES(FERRY_INVALID, ferry_pipeline_run(pipeline, ferry_from_memory(in, 400),
                                            ferry_to_memory(in + 99, 400), NULL));
    GIVES(FERRY_INVALID, ferry_pipeline_run(pipeline, ferry_from_memory(in + 1, 400),
                                            ferry_to_memory(in, 400), NULL));
    ferry_pipeline *growing = triple_pipeline(SIZED(ferry_pipeline_options, .out_item_bytes = 8));
    GIVES(FERRY_INVALID,
          ferry_pipeline_run(growing, ferry_from_memory(in, 400), ferry_to_memory(in, 800), NULL));
    OK(run(pipeline, ferry_from_memory(in, 400), ferry_to_memory(in + 100, 400)));
    SAME_BYTES(in + 100, expected, 400);
}

static ferry_status give_too_much(ferry_chunk *chunk, void *kernels)
{
    chunk->out_bytes += 400;
    return stage_triple(chunk, kernels);
}

Test(pipeline_endpoints, output_that_would_pass_its_input_in_memory_fails)
{
    pipeline =
        triple_pipeline(SIZED(ferry_pipeline_options, .stage = give_too_much, .out_item_bytes = 4,
                              .out_extra_bytes = 400, .chunk_items = 10, .depth = 2));
    GIVES(FERRY_OUT_OF_RANGE,
          run(pipeline, ferry_from_memory(in, 4000), ferry_to_memory(in, BYTES)));
    SAME_BYTES(in + 10, (uint32_t *)scratch_noise(4000, 1) + 10, 3960);
}

static int open_at(const char *path, int flags, off_t offset)
{
    int fd = open(path, flags);
    EQUAL(lseek(fd, offset, SEEK_SET), offset);
    return fd;
}

static void check_file(const char *path, const void *contents, size_t length)
{
    size_t bytes;
    const char *found = scratch_read(path, &bytes);
    EQUAL(bytes, length);
    SAME_BYTES(found, contents, length);
}

Test(pipeline_endpoints, a_file_that_is_open_twice_may_be_overwritten_from_the_source_or_before)
{
    require_speed();
    const char *path = scratch_file("both", in, BYTES);
    run_between(open(path, O_RDWR), open(path, O_RDWR));
    check_file(path, expected, BYTES);

    path = scratch_file("with header", in, BYTES);
    run_between(open_at(path, O_RDONLY, 44), open(path, O_WRONLY));
    SAME_BYTES(scratch_read(path, NULL), expected + 11, BYTES - 44);
}

Test(pipeline_endpoints, any_other_use_of_one_file_or_pipe_at_both_ends_is_refused)
{
    const char *path = scratch_file("both", in, 400);
    int both = open(path, O_RDWR), ends[2];
    EQUAL(pipe(ends), 0);
    const int sinks[] = {both, dup(both), open(path, O_WRONLY | O_APPEND),
                         open_at(path, O_WRONLY, 4), open_at(path, O_WRONLY, 400)};
    for (size_t i = 0; i < COUNT(sinks); i++) {
        GIVES(FERRY_INVALID,
              ferry_pipeline_run(pipeline, ferry_from_fd(both), ferry_to_fd(sinks[i]), NULL));
        ERROR_SAYS("the same file");
    }
    EQUAL(fcntl(both, F_GETFL) & O_NONBLOCK, 0);
    ferry_pipeline *growing = triple_pipeline(SIZED(ferry_pipeline_options, .out_item_bytes = 8));
    GIVES(FERRY_INVALID, ferry_pipeline_run(growing, ferry_from_fd(both),
                                            ferry_to_fd(open(path, O_WRONLY)), NULL));
    GIVES(FERRY_INVALID,
          ferry_pipeline_run(pipeline, ferry_from_fd(ends[0]), ferry_to_fd(ends[1]), NULL));
    check_file(path, in, 400);
}

Test(pipeline_endpoints, output_that_would_pass_its_input_in_a_file_fails)
{
    pipeline =
        triple_pipeline(SIZED(ferry_pipeline_options, .stage = give_too_much, .out_item_bytes = 4,
                              .out_extra_bytes = 400, .chunk_items = 10, .depth = 2));
    const char *path = scratch_file("both", in, 4000);
    GIVES(FERRY_OUT_OF_RANGE,
          run(pipeline, ferry_from_fd(open(path, O_RDONLY)), ferry_to_fd(open(path, O_WRONLY))));
    check_file(path, in, 4000);
}

Test(pipeline_endpoints, a_pipe_loses_nothing_where_a_chunk_ends_inside_a_packet)
{
    pipeline = triple_pipeline(SIZED(ferry_pipeline_options, .chunk_items = 301));
    int ends[2];
    EQUAL(pipe(ends), 0);
    for (size_t i = 0; i < 6; i++) { /* a writer may change the mode at any time */
        EQUAL(fcntl(ends[1], F_SETFL, i % 3 ? O_DIRECT : 0), 0);
        EQUAL(write(ends[1], in + 1000 * i, 4000), 4000);
    }
    close(ends[1]);
    OK(run(pipeline, ferry_from_fd(ends[0]), ferry_to_memory(out, BYTES)));
    EQUAL(pipeline_info(pipeline).bytes_out, 24000);
    SAME_BYTES(out, expected, 24000);
}

Test(pipeline_endpoints, a_callback_source_may_stop_inside_an_item)
{
    require_speed();
    struct memory_endpoint source = {.bytes = (uint8_t *)in, .size = BYTES, .max_read = 1237};
    struct memory_endpoint sink = {.bytes = (uint8_t *)out, .size = BYTES};
    OK(run(pipeline, from_memory_endpoint(&source), to_memory_endpoint(&sink)));
    SAME_BYTES(out, expected, BYTES);
    EQUAL(pipeline_info(pipeline).chunks, ITEMS / CHUNK_ITEMS + 1);
}

static ferry_status claim_too_much(void *to, size_t capacity, size_t *bytes, void *unused)
{
    (void)to, (void)unused;
    *bytes = capacity + 1;
    return FERRY_OK;
}

Test(pipeline_endpoints, a_callback_source_that_claims_more_than_fits_fails_the_run)
{
    struct memory_endpoint sink = {.bytes = (uint8_t *)out, .size = BYTES};
    HOLDS(run(pipeline, ferry_from_callback(claim_too_much, NULL), to_memory_endpoint(&sink)) !=
          FERRY_OK);
    EQUAL(sink.at, 0);
}

static ferry_status fill_with_first(ferry_chunk *chunk, void *fill)
{
    return ferry_launch(chunk->queue, fill, chunk->items,
                        FERRY_ARGS(ferry_at(chunk->out, 0), ferry_u32((uint32_t)chunk->first),
                                   ferry_u64(chunk->items)),
                        NULL);
}

Test(pipeline_endpoints, a_stage_can_generate_from_nothing)
{
    pipeline = new_pipeline(SIZED(ferry_pipeline_options, .stage = fill_with_first,
                                  .user = portable_kernel(device, "fill"), .item_bytes = 4,
                                  .chunk_items = 2));
    OK(run(pipeline, ferry_from_nothing(5), ferry_to_memory(out, BYTES)));
    SAME_BYTES(out, ((uint32_t[]){0, 0, 2, 2, 4, 0}), 24);
}

Test(pipeline_endpoints, nothing_can_be_endless_and_is_counted_past_32_bits)
{
    pipeline = new_pipeline(
        SIZED(ferry_pipeline_options, .stage = stage_nothing, .chunk_items = 4 * MIB, .depth = 2));
    ferry_signal done = start_run(pipeline, ferry_from_nothing(UINT64_MAX), ferry_to_nothing());
    AWAIT(pipeline_info(pipeline).bytes_out > 4 * GIB);
    OK(ferry_pipeline_cancel(pipeline));
    GIVES(FERRY_CANCELLED, ferry_wait(done, FERRY_FOREVER));
}

Test(pipeline_endpoints, a_socket_of_messages_is_no_source_as_it_would_lose_bytes)
{
    int pair[2];
    EQUAL(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
    ferry_pipeline *any = new_pipeline(SIZED(ferry_pipeline_options, .stage = stage_nothing));
    GIVES(FERRY_UNSUPPORTED,
          ferry_pipeline_run(any, ferry_from_fd(pair[0]), ferry_to_nothing(), NULL));
    ERROR_SAYS("callback");
}

Test(pipeline_endpoints, only_a_pipe_that_cannot_hold_a_chunk_is_enlarged)
{
    int in[2], out[2];
    EQUAL(pipe(in), 0);
    EQUAL(pipe(out), 0);
    int usual = fcntl(in[0], F_GETPIPE_SZ), large = fcntl(out[1], F_SETPIPE_SZ, (int)MIB);
    if (large <= usual)
        cr_skip_test("this user cannot enlarge a pipe to 1 MiB");
    EQUAL(fcntl(out[1], F_SETPIPE_SZ, usual), usual);
    close(in[1]);

    /* A chunk's input just fits, and its output does not. */
    ferry_pipeline_options options = {.struct_size = sizeof options,
                                      .stage = stage_nothing,
                                      .item_bytes = 1,
                                      .out_item_bytes = 2,
                                      .chunk_items = (size_t)usual};
    OK(run(new_pipeline(&options), ferry_from_fd(in[0]), ferry_to_fd(out[1])));
    EQUAL(fcntl(in[0], F_GETPIPE_SZ), usual);
    EQUAL(fcntl(out[1], F_GETPIPE_SZ), large);

    options.chunk_items++;
    OK(run(new_pipeline(&options), ferry_from_fd(in[0]), ferry_to_nothing()));
    EQUAL(fcntl(in[0], F_GETPIPE_SZ), large);
}
