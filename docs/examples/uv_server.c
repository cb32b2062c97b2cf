/* A server with a libuv loop of its own, which answers each client's bytes with their Base64.
 *
 *     cc uv_server.c $(pkg-config --cflags --libs ferry libuv) -o uv_server
 *     ./uv_server base64.sock &
 *     nc -NU base64.sock < photo.jpg
 *
 * The loop accepts a client, starts a pipeline on its socket, and hears when that has ended. It
 * never waits, so it is free for other clients, for signals, and for the rest of your program.
 * What may block, such as building the kernel, is done before the loop runs. */
#include <err.h>
#include <ferry/uv.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#define KERNELS "uv_kernels.c" /* from the working directory */

enum { SEATS = 4 };

/* Serves one client at a time, always with the same buffers. */
static struct seat {
    ferry_pipeline *pipeline;
    uv_pipe_t socket;
    bool taken;
} seats[SEATS];

static uv_pipe_t listener;
static uv_signal_t interrupt, terminate;
static bool client_waits;

static void check(ferry_status status)
{
    if (status != FERRY_OK)
        errx(EXIT_FAILURE, "%s", ferry_error());
}

static void check_uv(int result, const char *what)
{
    if (result < 0)
        errx(EXIT_FAILURE, "%s: %s", what, uv_strerror(result));
}

/* ---- On ferry's threads ---- */

static ferry_status encode_bytes(ferry_chunk *chunk, size_t bytes, void *kernel)
{
    size_t groups = (bytes + 2) / 3;
    chunk->out_bytes = 4 * groups;
    return ferry_launch(
        chunk->queue, kernel, groups,
        FERRY_ARGS(ferry_at(chunk->in, 0), ferry_at(chunk->out, 0), ferry_u64(bytes)), NULL);
}

static ferry_status encode_items(ferry_chunk *chunk, void *kernel)
{
    return encode_bytes(chunk, 3 * chunk->items, kernel);
}

/* ---- On the loop ---- */

static void seat_client(void);

static void on_closed(uv_handle_t *socket)
{
    struct seat *seat = socket->data;
    seat->taken = false;
    seat_client();
}

/* ferry uses the socket until this callback. A pipeline can run again after a failed run,
 * so a client that hangs up harms no other. */
static void on_done(ferry_status status, void *user)
{
    struct seat *seat = user;
    if (status == FERRY_OK) {
        ferry_pipeline_info info = {.struct_size = sizeof info};
        check(ferry_pipeline_describe(seat->pipeline, &info));
        printf("encoded %" PRIu64 " bytes\n", info.bytes_in);
    } else if (status == FERRY_DEVICE_LOST) {
        check(status); /* resume.c shows how to go on */
    } else {
        printf("%s: %s\n", ferry_status_name(status), ferry_error());
    }
    uv_close((uv_handle_t *)&seat->socket, on_closed);
}

/* libuv holds further clients back until this one is accepted. */
static void seat_client(void)
{
    struct seat *seat = seats;
    while (seat < seats + SEATS && seat->taken)
        seat++;
    if (!client_waits || seat == seats + SEATS)
        return;
    client_waits = false;
    seat->taken = true;
    seat->socket.data = seat;

    int fd;
    ferry_signal done;
    check_uv(uv_pipe_init(listener.loop, &seat->socket, 0), "socket");
    check_uv(uv_accept((uv_stream_t *)&listener, (uv_stream_t *)&seat->socket), "accept");
    check_uv(uv_fileno((uv_handle_t *)&seat->socket, &fd), "socket");
    check(ferry_pipeline_run(seat->pipeline, ferry_from_fd(fd), ferry_to_fd(fd), &done));
    check(ferry_uv_notify(listener.loop, done, on_done, seat));
}

static void on_connection(uv_stream_t *server, int result)
{
    (void)server;
    check_uv(result, "accept");
    client_waits = true;
    seat_client();
}

/* Each run keeps the loop alive until its on_done(). */
static void on_signal(uv_signal_t *handle, int number)
{
    (void)handle, (void)number;
    client_waits = false;
    uv_close((uv_handle_t *)&listener, NULL);
    uv_close((uv_handle_t *)&interrupt, NULL);
    uv_close((uv_handle_t *)&terminate, NULL);
    for (struct seat *seat = seats; seat < seats + SEATS; seat++)
        check(ferry_pipeline_cancel(seat->pipeline));
}

static void stop_on(uv_loop_t *loop, uv_signal_t *handle, int number)
{
    check_uv(uv_signal_init(loop, handle), "signal");
    check_uv(uv_signal_start(handle, on_signal, number), "signal");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(EXIT_FAILURE, "usage: uv_server SOCKET");
    setlinebuf(stdout);

    ferry_device *device;
    ferry_kernel *kernel;
    check(ferry_open(NULL, NULL, &device));
    check(ferry_kernel_load(device, KERNELS, "encode", &kernel));
    ferry_pipeline_options options = {.struct_size = sizeof options,
                                      .stage = encode_items,
                                      .flush = encode_bytes,
                                      .user = kernel,
                                      .item_bytes = 3,
                                      .out_item_bytes = 4,
                                      .max_latency = 0.005};
    for (struct seat *seat = seats; seat < seats + SEATS; seat++)
        check(ferry_pipeline_create(&device, 1, &options, &seat->pipeline));

    uv_loop_t *loop = uv_default_loop();
    stop_on(loop, &interrupt, SIGINT);
    stop_on(loop, &terminate, SIGTERM);
    check_uv(uv_pipe_init(loop, &listener, 0), "socket");
    check_uv(uv_pipe_bind(&listener, argv[1]), argv[1]);
    check_uv(uv_listen((uv_stream_t *)&listener, SOMAXCONN, on_connection), argv[1]);
    printf("listening\n");

    uv_run(loop, UV_RUN_DEFAULT);
    check_uv(uv_loop_close(loop), "loop");
    check(ferry_close(device));
    return EXIT_SUCCESS;
}
