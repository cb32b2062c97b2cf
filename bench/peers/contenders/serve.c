/* A contender's loop, and the timing that all contenders share. */
#include "bench/peers/contenders/serve.h"

#include "bench/common/command.h"
#include "bench/peers/contenders/arrays.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

static double answer(const struct job *jobs, char *line)
{
    const char *name = strsep(&line, " \n");
    while (jobs->name != NULL && strcmp(jobs->name, name) != 0)
        jobs++;
    if (jobs->name == NULL || line == NULL)
        exit(command_fail(COMMAND_USAGE, "'%s' is not one of its jobs", name));

    struct order order;
    order.bytes = strtoull(line, &line, 10);
    order.chunk = strtoull(line, &line, 10);
    order.seconds = strtod(line, &line);
    order.memory = (int)strtol(line, NULL, 10);
    return jobs->run(&order);
}

int serve(const struct job *jobs)
{
    /* It is stopped between its turns, and would then never see its input end. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    char line[128];
    int code = COMMAND_OK;
    while (code == COMMAND_OK && fgets(line, sizeof line, stdin) != NULL) {
        printf("%.6g\n", answer(jobs, line));
        code = command_flush();
    }
    return code;
}

void decline(const char *why)
{
    puts(why);
    exit(command_flush());
}

static double repeat_for(double seconds, void (*batch)(size_t count), size_t count)
{
    size_t done = 0;
    double start = now(), taken;
    do {
        batch(count);
        done += count;
        taken = now() - start;
    } while (taken < seconds);
    return taken / (double)done;
}

double repeat(const struct order *order, void (*batch)(size_t count), size_t count)
{
    repeat_for(order->seconds / 4, batch, count);
    return repeat_for(order->seconds, batch, count);
}

const struct workload *stream_of(const struct order *order)
{
    static struct workload work;
    if (work.bytes == 0)
        work = order->memory != 0 ? arrays_map(order->memory, order->bytes)
                                  : workload_create(order->bytes);
    if (work.bytes != order->bytes)
        exit(command_fail(COMMAND_USAGE, "every stream must have the first one's %zu bytes",
                          work.bytes));
    return &work;
}

double time_stream(const struct order *order,
                   void (*stream)(const struct workload *work, size_t chunk), uint32_t steps)
{
    const struct workload *work = stream_of(order);
    double start = now();
    stream(work, order->chunk);
    double seconds = now() - start;
    workload_verify(work, 0, work->items, steps);
    return seconds;
}
