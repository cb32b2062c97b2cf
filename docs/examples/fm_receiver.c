/* A mono receiver for broadcast FM: 8-bit IQ samples in, 16-bit sound out.
 *
 *     cc fm_receiver.c $(pkg-config --cflags --libs ferry) -lm -o fm_receiver
 *     rtl_sdr -f 98.5M -s 1.2M - | ./fm_receiver | aplay -f S16_LE -r 48000
 *
 * An argument sets the samples of sound in a chunk, and so the delay. It never changes the sound,
 * as two things are carried between chunks: the filters look back into the pipeline's history, and
 * the de-emphasis keeps its state in a buffer on the device. */
#include <err.h>
#include <ferry.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define KERNELS "fm_kernels.c" /* from the working directory */
#define EMPHASIS 75e-6         /* seconds, in the Americas; most other places have 50e-6 */

/* Each of two filters lowers the rate by FACTOR. An item is the input for one sample of sound. */
enum { FACTOR = 5, ITEM = FACTOR * FACTOR, TAPS = 96 };
enum { SOUND_RATE = 48000, PHASE_RATE = SOUND_RATE * FACTOR, IQ_RATE = PHASE_RATE * FACTOR };

/* A sample of sound looks TAPS phases back, and the first of those TAPS - 1 samples more. */
enum { REACH = TAPS * FACTOR + TAPS - 1, HISTORY = (REACH + ITEM - 1) / ITEM };

struct receiver {
    ferry_kernel *tune, *demodulate, *deemphasise;
    ferry_buffer station_taps, sound_taps, state;
    ferry_buffer phase, sound; /* results between kernels; chunks run in turn and share them */
};

static void check(ferry_status status)
{
    if (status != FERRY_OK)
        errx(EXIT_FAILURE, "%s", ferry_error());
}

static size_t phases_for(size_t items)
{
    return (items - 1) * FACTOR + TAPS + 1;
}

static ferry_status filter(ferry_queue *queue, ferry_kernel *kernel, ferry_buffer in,
                           ferry_buffer out, size_t outputs, ferry_buffer taps)
{
    return ferry_launch(queue, kernel, outputs,
                        FERRY_ARGS(ferry_at(in, 0), ferry_at(out, 0), ferry_u64(outputs),
                                   ferry_at(taps, 0), ferry_u64(TAPS), ferry_u64(FACTOR)),
                        NULL);
}

static ferry_status receive(ferry_chunk *chunk, void *user)
{
    const struct receiver *r = user;
    size_t n = chunk->items;
    ferry_status status =
        filter(chunk->queue, r->tune, chunk->in, r->phase, phases_for(n), r->station_taps);
    if (status == FERRY_OK)
        status = filter(chunk->queue, r->demodulate, r->phase, r->sound, n, r->sound_taps);
    if (status != FERRY_OK)
        return status;

    float decay = (float)exp(-1 / (SOUND_RATE * EMPHASIS));
    return ferry_launch(chunk->queue, r->deemphasise, 1,
                        FERRY_ARGS(ferry_at(r->sound, 0), ferry_at(chunk->out, 0), ferry_u64(n),
                                   ferry_at(r->state, 0), ferry_f32(decay)),
                        NULL);
}

/* A recording may stop anywhere. Without a flush, that would be an error. */
static ferry_status drop_tail(ferry_chunk *chunk, size_t tail_bytes, void *user)
{
    (void)chunk, (void)tail_bytes, (void)user;
    return FERRY_OK;
}

/* A buffer of `count` floats, which starts as `values` unless that is NULL. */
static ferry_buffer new_floats(ferry_device *device, size_t count, const float *values)
{
    ferry_buffer buffer;
    check(ferry_alloc(ferry_device_pool(device), count * sizeof *values, 0, &buffer));
    if (values) {
        ferry_queue *queue;
        check(ferry_queue_create(device, NULL, &queue));
        check(ferry_write(queue, buffer, 0, values, count * sizeof *values, NULL));
        check(ferry_queue_destroy(queue));
    }
    return buffer;
}

/* A sinc under a Hamming window, with a gain of 1. `cutoff` is a fraction of the input's rate. */
static ferry_buffer new_low_pass(ferry_device *device, double cutoff)
{
    float taps[TAPS], sum = 0;
    for (int k = 0; k < TAPS; k++) {
        double x = 2 * M_PI * cutoff * (k - (TAPS - 1) / 2.0);
        double window = 0.54 - 0.46 * cos(2 * M_PI * k / (TAPS - 1));
        sum += taps[k] = (float)(window * (x == 0 ? 1 : sin(x) / x));
    }
    for (int k = 0; k < TAPS; k++)
        taps[k] /= sum;
    return new_floats(device, TAPS, taps);
}

int main(int argc, char **argv)
{
    char *rest = "";
    long chunk = argc > 1 ? strtol(argv[1], &rest, 10) : SOUND_RATE / 20;
    if (argc > 2 || *rest || chunk < 1 || chunk > 60 * SOUND_RATE)
        errx(EXIT_FAILURE, "usage: fm_receiver [SAMPLES_IN_A_CHUNK] < IQ > SOUND");

    ferry_device *device;
    check(ferry_open(NULL, NULL, &device));
    struct receiver receiver = {.station_taps = new_low_pass(device, 100e3 / IQ_RATE),
                                .sound_taps = new_low_pass(device, 15e3 / PHASE_RATE),
                                .state = new_floats(device, 1, &(float){0}),
                                .phase = new_floats(device, phases_for((size_t)chunk), NULL),
                                .sound = new_floats(device, (size_t)chunk, NULL)};
    check(ferry_kernel_load(device, KERNELS, "tune", &receiver.tune));
    check(ferry_kernel_load(device, KERNELS, "demodulate", &receiver.demodulate));
    check(ferry_kernel_load(device, KERNELS, "deemphasise", &receiver.deemphasise));

    ferry_pipeline_options options = {.struct_size = sizeof options,
                                      .stage = receive,
                                      .flush = drop_tail,
                                      .user = &receiver,
                                      .item_bytes = 2 * ITEM,
                                      .out_item_bytes = sizeof(int16_t),
                                      .history = HISTORY,
                                      .chunk_items = (size_t)chunk};
    ferry_pipeline *pipeline;
    ferry_signal done;
    check(ferry_pipeline_create(&device, 1, &options, &pipeline));
    check(ferry_pipeline_run(pipeline, ferry_from_fd(STDIN_FILENO), ferry_to_fd(STDOUT_FILENO),
                             &done));
    check(ferry_wait(done, FERRY_FOREVER));
    check(ferry_close(device));
    return EXIT_SUCCESS;
}
