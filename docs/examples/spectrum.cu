/* A pipeline whose stage calls cuFFT: frames of complex samples go in, and their spectra come out.
 * ferry copies the chunks and overlaps them, and ferry_native() gives cuFFT the CUDA stream.
 *
 *     nvcc spectrum.cu $(pkg-config --cflags --libs ferry) -lcufft -o spectrum && ./spectrum
 */
#include <cufft.h>
#include <err.h>
#include <ferry.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS = 1024, FRAMES = 5000, CHUNK_FRAMES = 512 };

struct frame {
    cufftComplex points[POINTS];
};

static cufftHandle plan;

static void check(ferry_status status)
{
    if (status != FERRY_OK)
        errx(EXIT_FAILURE, "%s", ferry_error());
}

/* A failure of native work fails its queue, and so the run. */
static ferry_status status_of(cufftResult result)
{
    if (result == CUFFT_SUCCESS)
        return FERRY_OK;
    warnx("cuFFT gave error %d", (int)result);
    return FERRY_INVALID;
}

/* A plan belongs to the context that is current, and in native work that is the device's. */
static ferry_status make_plan(const ferry_native_call *, void *)
{
    return status_of(cufftPlan1d(&plan, POINTS, CUFFT_C2C, CHUNK_FRAMES));
}

static ferry_status drop_plan(const ferry_native_call *, void *)
{
    return status_of(cufftDestroy(plan));
}

/* Only enqueues. One plan and its work area serve every chunk, as a device takes them in order. */
static ferry_status transform(const ferry_native_call *call, void *)
{
    cufftComplex *frames = (cufftComplex *)call->memory[0].address;
    cufftResult result = cufftSetStream(plan, (cudaStream_t)call->stream);
    if (result == CUFFT_SUCCESS)
        result = cufftExecC2C(plan, frames, frames, CUFFT_FORWARD);
    return status_of(result);
}

/* The last chunk is short, but its buffer is not. The sink never sees the spare frames. */
static ferry_status stage(ferry_chunk *chunk, void *)
{
    return ferry_native(chunk->queue, transform, NULL, FERRY_ARGS(ferry_at(chunk->in, 0)), NULL);
}

static void run_native(ferry_queue *queue, ferry_status (*work)(const ferry_native_call *, void *))
{
    check(ferry_native(queue, work, NULL, NULL, 0, NULL));
    check(ferry_finish(queue));
}

/* Each frame is one tone, whose spectrum is POINTS in one bin and 0 in the others. The modulus is
 * prime, so that no two chunks are alike. */
static int bin_of(int frame)
{
    return frame % 1021;
}

static void make_tones(frame *frames)
{
    for (int f = 0; f < FRAMES; f++)
        for (int i = 0; i < POINTS; i++) {
            double angle = 2 * M_PI * (bin_of(f) * i % POINTS) / POINTS;
            frames[f].points[i] = {(float)cos(angle), (float)sin(angle)};
        }
}

static void check_spectra(const frame *frames)
{
    for (int f = 0; f < FRAMES; f++)
        for (int i = 0; i < POINTS; i++) {
            cufftComplex found = frames[f].points[i];
            float expected = i == bin_of(f) ? POINTS : 0;
            if (!(hypotf(found.x - expected, found.y) < 0.01f))
                errx(EXIT_FAILURE, "wrong value %g%+gi in bin %d of frame %d", found.x, found.y, i,
                     f);
        }
}

int main(void)
{
    static frame tones[FRAMES], spectra[FRAMES];
    ferry_device *device;
    ferry_queue *queue;
    const char *name = getenv("FERRY_DEVICE");
    if (name && *name && strncmp(name, "cuda", 4) != 0)
        errx(EXIT_FAILURE, "cuFFT needs a cuda device, and FERRY_DEVICE is %s", name);
    check(ferry_open(name && *name ? name : "cuda", NULL, &device));
    check(ferry_queue_create(device, NULL, &queue));
    run_native(queue, make_plan);

    ferry_pipeline_options options = {};
    options.struct_size = sizeof options;
    options.stage = stage;
    options.item_bytes = sizeof(frame);
    options.chunk_items = CHUNK_FRAMES;

    ferry_pipeline *pipeline;
    ferry_signal done;
    make_tones(tones);
    check(ferry_pipeline_create(&device, 1, &options, &pipeline));
    check(ferry_pipeline_run(pipeline, ferry_from_memory(tones, sizeof tones),
                             ferry_to_memory(spectra, sizeof spectra), &done));
    check(ferry_wait(done, FERRY_FOREVER));
    check_spectra(spectra);
    printf("%d spectra of %d points are right\n", FRAMES, POINTS);

    run_native(queue, drop_plan);
    check(ferry_close(device));
    return EXIT_SUCCESS;
}
