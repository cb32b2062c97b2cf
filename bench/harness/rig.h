/* What every measure runs on: an open device, the user's settings and a clock.
 *
 * A benchmark has no use for a partial result, so any failure here or in a measure prints its
 * cause and ends the command. */
#ifndef BENCH_HARNESS_RIG_H
#define BENCH_HARNESS_RIG_H

#include <ferry.h>
#include <stdbool.h>
#include <sys/types.h>

/* The size for which the targets are set. */
enum { RIG_USUAL_BYTES = 256 << 20 };

enum { RIG_REPLAYS_MAX = 16, RIG_REPLAY_RATIO_MAX = 4 };

struct replay_file {
    const char *path;
    double target; /* for the limit, as a ratio to the peak; 0: none */
};

struct rig {
    /* Set by the caller of rig_open(). */
    const char *wanted;           /* the name for ferry_open() */
    ferry_device_options options; /* for ferry_open(); struct_size may be left 0 */
    size_t bytes; /* of a stream, in whole MiB; every other amount of work scales with it */
    int rounds;
    const struct replay_file *replays;
    size_t replay_count;

    /* Set once by machine_describe(), before any measure runs. */
    const char *cpu, *copy_path;
    int cores; /* that a device uses by default */

    /* Set by rig_open(). */
    ferry_device *device;
    ferry_queue *queue;
    const char *name;
    pid_t worker; /* the process that runs the kernels, or 0 if this one does */
};

void rig_open(struct rig *rig);
void rig_close(struct rig *rig);

/* Like rig_open(), but false if the device is unavailable or out of memory; ferry_error() then
 * says why. */
bool rig_try_open(struct rig *rig);

/* An amount of work that is `usual` at the usual size, at the rig's size; 1 or more. */
size_t rig_scale(const struct rig *rig, size_t usual);

/* Exits unless `status` is FERRY_OK. */
void must(ferry_status status);

/* The same, but false if the device has too little memory; ferry_error() then says how little. */
bool fits(ferry_status status);

/* malloc(), which exits when there is no memory. */
void *must_malloc(size_t bytes);

/* Seconds on a monotonic clock. */
double now(void);
void sleep_for(double seconds);

#endif
