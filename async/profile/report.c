/* Formatting the report that FERRY_REPORT asks for. */
#include "async/core/device.h"
#include "async/os/system.h"
#include "async/profile/counters.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LISTED_RANGES 5
#define WIDEST_NAME 40

struct quantity {
    char text[24];
};

static struct quantity scaled(uint64_t value, double step, const char *const *units)
{
    struct quantity quantity;
    double amount = (double)value;
    const char *const *unit = units;
    for (; amount >= step && unit[1]; unit++)
        amount /= step;
    snprintf(quantity.text, sizeof quantity.text, "%.*f %s", unit == units ? 0 : 1, amount, *unit);
    return quantity;
}

#define BYTES(bytes)                                                                               \
    scaled(bytes, KIB, (const char *[]){"B", "KiB", "MiB", "GiB", "TiB", NULL}).text
#define TIME(nanoseconds)                                                                          \
    scaled(nanoseconds, 1000, (const char *[]){"ns", "us", "ms", "s", NULL}).text
#define TIMES(count) (count), (count) == 1 ? "time" : "times"

void report_submission(const struct label *queue, const char *what, const struct figures *figures,
                       const char *failure)
{
    print_to_stderr("ferry: %s: %s: %s to device, %s to host, host %s, device %s%s%s\n",
                    queue->text, what, BYTES(figures->to_device), BYTES(figures->to_host),
                    TIME(figures->host_time), TIME(figures->device_time), failure ? ": " : "",
                    failure ? failure : "");
}

static void print_row(FILE *out, int width, const struct report_row *row)
{
    const struct figures *figures = &row->figures;
    if (figures->count > 0)
        fprintf(out, "  %-*s %9" PRIu64 " %11s %11s %11s %12s\n", width, row->label.text,
                figures->count, BYTES(figures->to_device), BYTES(figures->to_host),
                TIME(figures->host_time), TIME(figures->device_time));
}

static void print_work(FILE *out, const struct profiler *profiler)
{
    const struct report_row *row;
    size_t width = strlen(profiler->rows[ROW_HOST_CALLS].label.text);
    STAILQ_FOREACH(row, &profiler->kernels, link)
        width = max_size(width, min_size(strlen(row->label.text), WIDEST_NAME));
    fprintf(out, "  %-*s %9s %11s %11s %11s %12s\n", (int)width, "work", "count", "to device",
            "to host", "host time", "device time");
    STAILQ_FOREACH(row, &profiler->kernels, link)
        print_row(out, (int)width, row);
    for (size_t i = 0; i < FIXED_ROWS; i++)
        print_row(out, (int)width, &profiler->rows[i]);
}

static void print_pools(FILE *out, const struct profiler *profiler)
{
    const struct pool_stats *stats;
    STAILQ_FOREACH(stats, &profiler->pool_stats, link)
        fprintf(out, "  %s: peak %s of %s obtained, grew %" PRIu64 " %s\n", stats->label.text,
                BYTES(stats->peak), BYTES(stats->reserved), TIMES(stats->growths));
    STAILQ_FOREACH(stats, &profiler->pool_stats, link)
        if (stats->late_growths > 0)
            fprintf(out,
                    "  waste: %s grew %" PRIu64 " %s in the steady state; give it a reserve of %s, "
                    "or free what is no longer used\n",
                    stats->label.text, TIMES(stats->late_growths), BYTES(stats->reserved));
}

static uint64_t wasted_bytes(const struct copied_range *range)
{
    return range && (range->to_device >= LOOP_THRESHOLD || range->to_host >= LOOP_THRESHOLD)
               ? (range->to_device + range->to_host) * range->bytes
               : 0;
}

/* Prints the ranges whose repeated copies waste the most bytes. */
static void print_copied_ranges(FILE *out, const struct profiler *profiler)
{
    const struct copied_range *worst[LISTED_RANGES + 1] = {0}, *range;
    size_t count = 0;
    SLIST_FOREACH(range, &profiler->copied_ranges, link) {
        count += wasted_bytes(range) > 0;
        size_t at = LISTED_RANGES;
        for (; at > 0 && wasted_bytes(range) > wasted_bytes(worst[at - 1]); at--)
            worst[at] = worst[at - 1];
        worst[at] = range;
    }
    for (size_t i = 0; i < LISTED_RANGES && (range = worst[i]); i++)
        fprintf(out,
                "  waste: the %s at %p went to the device %" PRIu64 " %s and came back %" PRIu64
                " %s; unless it is new each time, map it once\n",
                BYTES(range->bytes), (const void *)range->host, TIMES(range->to_device),
                TIMES(range->to_host));
    if (count > LISTED_RANGES)
        fprintf(out, "  waste: and so did %zu more\n", count - LISTED_RANGES);
}

void report_summary(const struct profiler *profiler, const ferry_device *device)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return;
    fprintf(out, "ferry: %s %u was open for %s; in all, %s went to it and %s came back\n",
            device->memory.name, profiler->number, TIME(clock_now() - profiler->opened_at),
            BYTES(device->bytes_to_device), BYTES(device->bytes_to_host));
    print_work(out, profiler);
    print_pools(out, profiler);
    print_copied_ranges(out, profiler);
    if (fclose(out) == 0 && text)
        fd_write(STDERR_FILENO, text, size, -1);
    free(text);
}
