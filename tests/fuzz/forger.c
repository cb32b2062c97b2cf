/* A kernel that writes what it is told to wherever the library reads from its own worker. */
#include "forger.h"

#include "async/backend/cpu/ring.h"
#include "async/backend/process/protocol.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static struct ring *find_ring(void)
{
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "re");
    while (maps && fgets(line, sizeof line, maps))
        if (strstr(line, "ferry-ring")) {
            fclose(maps);
            return (struct ring *)strtoull(line, NULL, 16);
        }
    abort();
}

static void send_reply(struct step step, size_t bytes)
{
    struct reply replies[2];
    memset(replies, '%', sizeof replies);
    replies->status = (uint64_t)(int64_t)step.small;
    replies->value = step.value;
    send(CONTROL_FD, replies, bytes % sizeof replies, MSG_DONTWAIT);
}

static void take(struct ring *ring, struct step step)
{
    switch (step.forgery % FORGERIES) {
    case FORGE_FINISHED:
        ring->runner.finished += (uint64_t)(int64_t)step.small;
        break;
    case FORGE_WORD:
        ((volatile uint64_t *)&ring->runner)[(uint8_t)step.small] = step.value;
        break;
    case FORGE_FAULT:
        ring->runner.fault_signal = step.small;
        ring->runner.fault_address = step.value;
        break;
    case FORGE_TIMES:
        for (size_t i = 0; i < RING_ENTRIES; i++)
            *(step.small & 1 ? &ring->runner.times[i].end : &ring->runner.times[i].start) =
                step.value;
        break;
    case FORGE_REPLY:
        send_reply(step, sizeof(struct reply));
        break;
    case FORGE_SCRAP:
        send_reply(step, step.value);
        break;
    case FORGE_DOORBELL:
        for (int i = 0; i < step.small; i++)
            send(DOORBELL_FD, &step, sizeof step, MSG_DONTWAIT);
        break;
    default:
        if (step.small < 0)
            signal(SIGSEGV, SIG_DFL); /* which leaves a forged note as it is */
        if (step.small <= 0)
            raise(SIGSEGV);
        _exit(step.small);
    }
}

__attribute__((visibility("default"))) void forge(const struct step *steps, uint64_t count)
{
    struct ring *ring = find_ring();
    for (uint64_t i = 0; i < count; i++) {
        take(ring, steps[i]);
        sched_yield(); /* so that the library may see each step */
    }
}
