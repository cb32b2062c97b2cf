/* Writing commands into the ring, and ending the work that the runner has finished. */
#include "async/backend/cpu/ring_producer.h"

#include "async/os/system.h"
#include "pool/base/error.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>

static struct flight *flight_of(struct channel *channel, uint64_t number)
{
    return &channel->flights[number % RING_ENTRIES];
}

/* Those that have launches in flight. */
static size_t busy_channels;

/* By default, devices that are busy at the same time divide the cores among them. */
static size_t threads_for(const struct channel *channel, const struct command *command)
{
    const ferry_device *device = channel->device;
    size_t threads = device->cores;
    if (command->launch.kernel->set_threads == CHECKED_KERNEL)
        threads = 2; /* it only needs to know whether the launch is serial */
    else if (busy_channels > 1 && !device->cores_given)
        threads = max_size(threads / busy_channels, 1);
    return min_size(threads, command->launch.items);
}

bool channel_submit(struct channel *channel, struct command *command)
{
    /* A line stays free, for the look at the next command's number below. */
    size_t bytes = ENTRY_BYTES(command->count);
    if (channel->submitted - channel->collected == RING_ENTRIES ||
        channel->bytes_in_flight + bytes + CACHE_LINE > RING_BYTES)
        return false;

    busy_channels += channel->submitted == channel->collected;
    uint64_t number = ++channel->submitted;
    *flight_of(channel, number) = (struct flight){command, (uint32_t)channel->position, false};
    struct ring_entry *entry = ring_entry_at(channel->ring, channel->position);
    channel->position = ring_next(channel->position, command->count);
    channel->bytes_in_flight += bytes;

    const struct placement *placement = &command->queue->placement;
    unsigned runner = command->launch.kernel->runs_anywhere ? placement->place : 0;
    channel->core = runner > 0 ? placement->core : sched_getcpu();
    unsigned flags = command->queue->timed ? ENTRY_TIMED : 0;
    if (thread_pool_wants_every_core() || placement->copying + 1 >= (unsigned)thread_pool_cores())
        flags |= ENTRY_CORE_WANTED;
    if (number - channel->collected > BURST_ENTRIES) {
        flags |= ENTRY_IN_BURST;
        atomic_store_explicit(&channel->ring->host.submitted, number, memory_order_relaxed);
    }

    /* An old command's argument may lie where the runner will look next, and equal its number. */
    _Atomic uint64_t *next = &ring_entry_at(channel->ring, channel->position)->number;
    if (atomic_load_explicit(next, memory_order_relaxed) == number + 1)
        atomic_store_explicit(next, 0, memory_order_relaxed);

    memcpy(entry->values, command->payload, command->count * (sizeof(uint64_t) + 1));
    entry->function = command->launch.kernel->entry;
    entry->count = (uint8_t)command->count;
    entry->set_threads = command->launch.kernel->set_threads;
    entry->threads = (uint16_t)threads_for(channel, command);
    entry->copying = (uint8_t)placement->copying;
    atomic_store_explicit(&entry->runner, (uint8_t)runner, memory_order_release);
    entry->core = (int16_t)channel->core;
    atomic_store_explicit(&entry->flags, (uint8_t)flags, memory_order_relaxed);
    /* Publishes the command; pairs with the load in next_entry(). It is the runner's from here.
     */
    atomic_store(&entry->number, number);
    _Atomic uint32_t *futex = runner_to_wake(channel->ring, runner);
    if (futex)
        engine_wake_on_unlock(futex);
    engine_add_source(&channel->completions);
    return true;
}

void channel_withdraw(struct channel *channel, ferry_queue *queue)
{
    /* Newest first, so that the runner never skips one and then runs a later. The oldest has
     * most likely begun, and keeps its own result. */
    for (uint64_t number = channel->submitted; number > channel->collected + 1; number--) {
        struct flight *flight = flight_of(channel, number);
        if (flight->command->queue != queue)
            continue;
        flight->withdrawn = true;
        atomic_fetch_or(&ring_entry_at(channel->ring, flight->position)->flags, ENTRY_SKIPPED);
    }
}

struct command *channel_running(struct channel *channel)
{
    return channel->collected < channel->submitted
               ? flight_of(channel, channel->collected + 1)->command
               : NULL;
}

/* Whatever the runner says, a command ran after the one before it, and before now. */
static void take_times(struct channel *channel, struct command *command, size_t index)
{
    uint64_t start = channel->ring->runner.times[index].start, now = clock_now();
    uint64_t end = channel->ring->runner.times[index].end;
    command->begun_at = min_size(max_size(start, channel->timed_until), now);
    command->ended_at = channel->timed_until = min_size(max_size(end, command->begun_at), now);
    command->queue->busy += command->ended_at - command->begun_at;
}

static void end_oldest(struct channel *channel, struct failure *failure)
{
    uint64_t number = ++channel->collected;
    busy_channels -= number == channel->submitted;
    struct flight *flight = flight_of(channel, number);
    ferry_queue *queue = flight->command->queue;
    channel->bytes_in_flight -= ENTRY_BYTES(flight->command->count);
    if (queue->timed && !failure && !flight->withdrawn)
        take_times(channel, flight->command, number % RING_ENTRIES);
    command_end(flight->command, flight->withdrawn ? queue->failure : failure);
}

static bool collect(struct completion_source *completions, uint64_t finished)
{
    struct channel *channel = CONTAINER_OF(completions, struct channel, completions);
    if (finished < channel->collected || finished > channel->submitted) {
        channel->broken(channel, "wrote over the memory that it shares with the library");
        return true;
    }
    int core = channel->ring->runner.core;
    completions->shares_core = core == channel->core || core == EVERY_CORE;
    while (channel->collected < finished)
        end_oldest(channel, NULL);
    device_has_room(channel->device);
    return channel->collected < channel->submitted;
}

static void alert(struct completion_source *completions, bool on)
{
    struct channel *channel = CONTAINER_OF(completions, struct channel, completions);
    uint64_t alert = on ? channel->collected + 1 : 0;
    if (alert != channel->alert)
        atomic_store(&channel->ring->host.alert, channel->alert = alert);
}

void channel_lose(struct channel *channel, struct failure *failure)
{
    device_lose(channel->device, failure);
    while (channel->collected < channel->submitted)
        end_oldest(channel, failure);
    engine_remove_source(&channel->completions);
}

static void on_doorbell(struct watch *doorbell)
{
    struct channel *channel = CONTAINER_OF(doorbell, struct channel, doorbell);
    char rings[64];
    ssize_t count = recv(channel->doorbell_fd, rings, sizeof rings, MSG_DONTWAIT);
    if (count > 0 || (count < 0 && errno == EAGAIN))
        watch_arm(doorbell, true, NEVER);
    else
        channel->broken(channel, NULL);
    engine_catch_up();
}

ferry_status channel_open(struct channel *channel, ferry_device *device, struct ring *ring,
                          void (*broken)(struct channel *channel, const char *reason),
                          int *doorbell)
{
    int pair[2];
    if (!fd_pair(SOCK_STREAM, pair))
        return fail(FERRY_IO, "cannot create a socket for the device: %m");
    channel->device = device;
    channel->ring = ring;
    ring->host.cores = (uint32_t)device->cores;
    channel->completions =
        (struct completion_source){&ring->runner.finished, .collect = collect, .arm_notify = alert};
    channel->broken = broken;
    channel->timed_until = clock_now();
    channel->doorbell_fd = pair[0];
    *doorbell = pair[1];

    ferry_status status = watch_open(&channel->doorbell, channel->doorbell_fd, on_doorbell);
    if (status == FERRY_OK) {
        engine_lock();
        watch_arm(&channel->doorbell, true, NEVER);
        engine_unlock();
    }
    return status;
}

void channel_close(struct channel *channel)
{
    if (!channel->ring)
        return;
    watch_close(&channel->doorbell);
    fd_close(&channel->doorbell_fd);
    engine_lock();
    engine_remove_source(&channel->completions);
    memset(channel, 0, sizeof *channel);
    engine_unlock();
}
