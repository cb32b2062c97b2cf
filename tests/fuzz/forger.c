/* A kernel that forges its worker's messages: it follows a script, and writes to the ring and the
 * sockets that the library reads. */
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

static void send_reply(struct action action, size_t bytes)
{
    struct reply replies[2];
    memset(replies, '%', sizeof replies);
    replies->status = (uint64_t)(int64_t)action.small;
    replies->value = action.value;
    send(CONTROL_FD, replies, bytes % sizeof replies, MSG_DONTWAIT);
}

static void perform(struct ring *ring, struct action action)
{
    switch (action.forgery % FORGERIES) {
    case FORGE_FINISHED:
        ring->runner.finished += (uint64_t)(int64_t)action.small;
        break;
    case FORGE_WORD:
        ((volatile uint64_t *)&ring->runner)[(uint8_t)action.small] = action.value;
        break;
    case FORGE_FAULT:
        ring->runner.fault_signal = action.small;
        ring->runner.fault_address = action.value;
        break;
    case FORGE_TIMES:
        for (size_t i = 0; i < RING_ENTRIES; i++)
            *(action.small & 1 ? &ring->runner.times[i].end : &ring->runner.times[i].start) =
                action.value;
        break;
    case FORGE_REPLY:
        send_reply(action, sizeof(struct reply));
        break;
    case FORGE_BAD_SIZE:
        send_reply(action, action.value);
        break;
    case FORGE_DOORBELL:
        for (int i = 0; i < action.small; i++)
            send(DOORBELL_FD, &action, sizeof action, MSG_DONTWAIT);
        break;
    default:
        if (action.small < 0)
            signal(SIGSEGV, SIG_DFL); /* so that the worker's handler keeps a forged fault */
        if (action.small <= 0)
            raise(SIGSEGV);
        _exit(action.small);
    }
}

__attribute__((visibility("default"))) void forge(const struct action *actions, uint64_t count)
{
    struct ring *ring = find_ring();
    for (uint64_t i = 0; i < count; i++) {
        perform(ring, actions[i]);
        sched_yield(); /* so that the library may see each action */
    }
}
