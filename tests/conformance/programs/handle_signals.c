/* Handles every signal that can be handled, and sends each to its own process group, as a
 * supervisor does. After each one it takes a step on the device. It prints whether all of them were
 * saved. It also handles SIGTERM while it builds its kernel, and puts its group in $TEST_GROUP. */
#include <ferry.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char source[] = "#include <ferry/kernel.h>\n"
                             "FERRY_KERNEL void step(FERRY_GLOBAL uint32_t *x)\n"
                             "{ FERRY_FOR(i, 1) x[i]++; }\n";

static atomic_int handled;

static void handle(int number)
{
    handled = number;
}

int main(void)
{
    ferry_device *device;
    ferry_queue *queue;
    ferry_kernel *kernel;
    uint32_t steps = 0, signals = 0;
    char group[16];
    snprintf(group, sizeof group, "%d", getpid());
    signal(SIGTERM, handle);
    int failed = setpgid(0, 0) || setenv("TEST_GROUP", group, 1) ||
                 ferry_open(NULL, NULL, &device) || ferry_queue_create(device, NULL, &queue) ||
                 ferry_kernel_build(device, source, NULL, &kernel) ||
                 ferry_map(queue, FERRY_ARGS(ferry_in(&steps, sizeof steps)), NULL);

    for (int number = 1; number <= SIGRTMAX && !failed; number++) {
        struct sigaction before;
        if (sigaction(number, &(struct sigaction){.sa_handler = handle}, &before) != 0)
            continue;
        if (kill(0, number) != 0) /* qemu-user cannot send the two highest */
            continue;
        while (handled != number)
            usleep(100);
        sigaction(number, &before, NULL);
        signals++;
        failed = ferry_launch(queue, kernel, 1, FERRY_ARGS(ferry_present(&steps)), NULL) ||
                 ferry_finish(queue);
    }
    if (failed || ferry_unmap(queue, FERRY_ARGS(ferry_out(&steps, sizeof steps)), NULL) ||
        ferry_close(device)) {
        fprintf(stderr, "after signal %d: %s\n", handled, ferry_error());
        return 1;
    }
    puts(steps == signals && signals > 0 ? "saved" : "wrong");
    return 0;
}
