/* The memory through which the host hands launches to a runner, on a thread or in a worker.
 *
 * The host writes one half, and the runners the other, in which the host only clears futexes. A
 * worker maps the host's half read-only, and the host checks what it reads of the other, so a wild
 * kernel cannot lead it astray.
 */
#ifndef ASYNC_BACKEND_CPU_RING_H
#define ASYNC_BACKEND_CPU_RING_H

#include "async/compile/signature.h"
#include "async/core/placement.h"

#define RING_BYTES (256 * KIB)
#define RING_ENTRIES ((size_t)2048) /* the most in flight */
#define RING_PAGE (64 * KIB)        /* a multiple of every page size */

/* With more commands than this in flight, the host is taken to be enqueueing without waiting. */
#define BURST_ENTRIES 16

enum {
    ENTRY_TIMED = 1 << 0,
    ENTRY_SKIPPED = 1 << 1,
    ENTRY_IN_BURST = 1 << 2,   /* the host is enqueueing without waiting, so more will follow */
    ENTRY_CORE_WANTED = 1 << 3 /* the crew has work for the runner's core */
};

/* In place of a `set_threads`, which is never at this address: the kernel is the checker's to call.
 */
#define CHECKED_KERNEL 1

#define EVERY_CORE (-2)
#define MAX_RUNNERS (1 + MAX_PLACES)

/* Starts a cache line, and is followed by its values and then their types. The runner waits on
 * the command's own first line, so that seeing it is fetching it. */
struct ring_entry {
    _Atomic uint64_t number; /* from 1; stored last */
    uint64_t function;
    uint64_t set_threads; /* unless 0, a function to call with `threads` first */
    uint16_t threads;
    int16_t core; /* where the host was, or for a slot's runner that slot's */
    uint8_t count;
    _Atomic uint8_t flags;
    _Atomic uint8_t runner; /* the one that is to take it: see runner.c */
    uint8_t copying;        /* as for team_begin() */
    uint64_t values[];
};

static inline const uint8_t *entry_types(const struct ring_entry *entry)
{
    return (const uint8_t *)&entry->values[entry->count];
}

#define ENTRY_BYTES(count)                                                                         \
    ((sizeof(struct ring_entry) + (count) * (sizeof(uint64_t) + 1) + CACHE_LINE - 1) &             \
     ~(CACHE_LINE - 1))

/* A command that starts before the end runs on past it, and the next starts at 0. */
static inline size_t ring_next(size_t position, size_t count)
{
    position += ENTRY_BYTES(count);
    return position < RING_BYTES ? position : 0;
}

struct ring {
    struct {
        /* The runner rings the bell, once, when it has finished this many commands. 0: never. */
        _Alignas(RING_PAGE) _Atomic uint64_t alert;
        atomic_bool stop;
        uint32_t cores; /* of the device; set before the runner starts */
        _Alignas(2 * CACHE_LINE) _Atomic uint64_t submitted; /* a hint, for bursts */
        _Alignas(2 * CACHE_LINE) char entries[RING_BYTES + ENTRY_BYTES(MAX_PARAMETERS)];
    } host;

    struct {
        _Alignas(RING_PAGE) _Atomic uint64_t finished;
        _Atomic int32_t core; /* of its last kernel, or EVERY_CORE */
        struct {
            _Alignas(2 * CACHE_LINE) _Atomic uint32_t word; /* a futex, which the waker clears */
        } asleep[MAX_RUNNERS];
        atomic_uint count;    /* of the runners, once there are several */
        atomic_uint requests; /* that a worker has served */
        _Atomic int32_t fault_signal;
        _Atomic uint64_t fault_address;
        _Alignas(CACHE_LINE) struct {
            _Atomic uint64_t start, end;
        } times[RING_ENTRIES]; /* of timed commands, by number */
    } runner;
};

static inline struct ring_entry *ring_entry_at(struct ring *ring, size_t position)
{
    return (struct ring_entry *)(ring->host.entries + position);
}

struct runner_hooks {
    void (*enter)(void); /* on each thread that will run kernels or their loops */
    void (*check)(struct ring_entry *entry); /* calls a CHECKED_KERNEL; NULL if there are none */
};

/* Runs commands until `stop`. `doorbell` is a socket that the host's loop watches. */
void runner_main(struct ring *ring, int doorbell, const struct runner_hooks *hooks);

/* After a command for that runner has been stored, or for runner 0 after `stop`. */
void runner_wake(struct ring *ring, unsigned number);

/* The same, but it leaves the system call to the caller: NULL, or the futex to wake. */
_Atomic uint32_t *runner_to_wake(struct ring *ring, unsigned number);

#endif
