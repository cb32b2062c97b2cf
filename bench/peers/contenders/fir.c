/* Gives a filter its files, and checks its output against a convolution in double precision. */
#include "bench/peers/contenders/fir.h"

#include "bench/common/command.h"
#include "bench/harness/dd.h"
#include "bench/peers/contenders/speech.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HISTORY = FIR_TAPS - 1, MIDDLE = HISTORY / 2, CUTOFF_HZ = 3400, RATE_HZ = 48000 };

/* The input repeats every `period` samples. After its first HISTORY samples, which follow silence,
 * so does the output. `reference` holds those first samples and one period, clipped but not
 * rounded. */
static double *reference;
static size_t period;

static int input;
static char *folder, *output;

void fir_design(double taps[FIR_TAPS])
{
    double total = 0;
    for (int k = 0; k < FIR_TAPS; k++) {
        double angle = 2 * M_PI * CUTOFF_HZ / RATE_HZ * (k - MIDDLE);
        double window = 0.54 - 0.46 * cos(2 * M_PI * k / HISTORY);
        taps[k] = window * (k == MIDDLE ? 1 : sin(angle) / angle);
        total += taps[k];
    }
    for (int k = 0; k < FIR_TAPS; k++)
        taps[k] /= total;
}

static void compute_reference(size_t samples)
{
    struct speech speech = speech_load();
    if (speech.count == 0)
        exit_unavailable(
            "the recordings of alsa-utils are not installed; bench/compare installs them");
    period = speech.count;

    double taps[FIR_TAPS];
    fir_design(taps);
    size_t count = MIN(samples, HISTORY + period);
    reference = must_malloc(count * sizeof *reference);
    for (size_t i = 0; i < count; i++) {
        double sum = 0;
        for (size_t k = 0; k < FIR_TAPS && k <= i; k++)
            sum += taps[k] * speech.samples[(i - k) % speech.count];
        reference[i] = fmin(fmax(sum, INT16_MIN), INT16_MAX);
    }
    free(speech.samples);
}

static void verify(int fd, size_t samples, size_t may_drop)
{
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        exit(command_fail(COMMAND_FAILED, "wrong output: cannot open %s: %m", output));
    size_t bytes = (size_t)file.st_size, count = bytes / sizeof(int16_t);
    if (bytes > samples * sizeof(int16_t) || count + may_drop < samples)
        exit(command_fail(COMMAND_FAILED, "wrong output: %zu bytes, not %zu", bytes,
                          samples * sizeof(int16_t)));

    static int16_t block[1 << 16];
    const size_t block_samples = sizeof block / sizeof *block;
    for (size_t i = 0, place = 0; i < count; i++) {
        if (i % block_samples == 0)
            read_all(fd, block, MIN(block_samples, count - i) * sizeof *block);
        int found = block[i % block_samples];
        if (fabs(found - reference[place]) > 1)
            exit(command_fail(COMMAND_FAILED, "wrong output: sample %zu is %d, not %.2f", i, found,
                              reference[place]));
        if (++place == HISTORY + period)
            place = HISTORY;
    }
}

/* Also runs at exit, for a filter that fails. */
static void remove_output(void)
{
    if (folder == NULL)
        return;
    unlink(output);
    rmdir(folder);
    free(output);
    free(folder);
    folder = NULL;
}

static void name_output(void)
{
    char *path = speech_temporary_name();
    if (mkdtemp(path) == NULL || asprintf(&output, "%s/out.raw", path) < 0)
        exit(command_fail(COMMAND_IO, "cannot create %s: %m; set TMPDIR to another folder", path));
    folder = path;
}

/* A virtual machine may have given its free pages back to its host, and then takes ten times as
 * long to fill them. Which contender gets such pages depends on the size of its writes and on who
 * ran last. Removing a file just beforehand frees pages that the machine still has. */
static void use_pages_once(size_t bytes)
{
    static char block[1 << 20];
    int fd = open(output, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        exit(command_fail(COMMAND_IO, "cannot create %s: %m", output));
    for (size_t done = 0; done < bytes; done += sizeof block)
        write_all(fd, block, sizeof block);
    close(fd);
    unlink(output);
}

double fir_time(const struct request *request, double (*filter)(const char *in, const char *out),
                size_t may_drop)
{
    static size_t samples;
    if (samples == 0) {
        samples = request->bytes / sizeof(int16_t);
        compute_reference(samples);
        input = request->memory != 0 ? request->memory : speech_create_input(request->bytes);
        atexit(remove_output);
    }

    /* Opening this name gives a new descriptor, which is at the start of the file. */
    char in[32];
    snprintf(in, sizeof in, "/proc/self/fd/%d", input);
    name_output();
    use_pages_once(request->bytes);
    double seconds = filter(in, output);

    int fd = open(output, O_RDONLY | O_CLOEXEC);
    verify(fd, samples, may_drop);
    close(fd);
    remove_output();
    return seconds;
}
