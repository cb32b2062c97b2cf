/* The machine's limits as a contender: one memcpy, and a futex round trip between two processes. */
#include "bench/common/command.h"
#include "bench/peers/contenders/tally.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Two processes count in turns on this shared word, and the parent writes the odd numbers. */
static atomic_uint *word;
static unsigned asked;

static void pass(unsigned value)
{
    atomic_store(word, value);
    syscall(SYS_futex, word, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static void await_change(unsigned value)
{
    while (atomic_load(word) == value)
        syscall(SYS_futex, word, FUTEX_WAIT, value, NULL, NULL, 0);
}

static void start_partner(void)
{
    word = mmap(NULL, sizeof *word, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t partner = word == MAP_FAILED ? -1 : fork();
    if (partner < 0)
        exit(command_fail(COMMAND_FAILED, "cannot start a process to answer a futex: %m"));
    if (partner > 0)
        return;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (unsigned answer = 0;; answer += 2) {
        await_change(answer);
        pass(answer + 2);
    }
}

static void ask(size_t count)
{
    for (size_t i = 0; i < count; i++, asked += 2) {
        pass(asked + 1);
        await_change(asked + 1);
    }
}

static double futex(const struct request *request)
{
    if (word == NULL)
        start_partner();
    double seconds = repeat(request, ask, ROUND_TRIPS);
    verify_item(0, atomic_load(word), asked);
    return seconds;
}

static void copy_whole(const struct workload *work, size_t chunk)
{
    (void)chunk;
    memcpy(work->out, work->in, work->bytes);
}

static double copy(const struct request *request)
{
    return time_stream(request, copy_whole, 0);
}

int main(void)
{
    static const struct job jobs[] = {{"futex", futex}, {"memcpy", copy}, {0}};
    return serve(jobs);
}
