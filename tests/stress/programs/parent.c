/* Has transfers in flight and a worker that will never leave of itself, as a kernel has stopped it.
 * Then it calls exit(), or with any argument waits to be killed. */
#include <err.h>
#include <ferry.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char source[] = "#include <ferry/kernel.h>\n"
                             "#include <signal.h>\n"
                             "FERRY_KERNEL void stop(void) { raise(SIGSTOP); }\n";

static void check(ferry_status status)
{
    if (status != FERRY_OK)
        errx(EXIT_FAILURE, "%s", ferry_error());
}

int main(int argc, char **argv)
{
    (void)argv;
    /* Static, so that a leak checker sees that they are still held. */
    static char bytes[4 << 20];
    static ferry_device *device;
    static ferry_queue *copies, *launches;
    static ferry_kernel *stop;
    ferry_buffer buffer;
    ferry_device_info info = {.struct_size = sizeof info};
    check(ferry_open("process", NULL, &device));
    check(ferry_device_describe(device, &info));
    check(ferry_queue_create(device, NULL, &copies));
    check(ferry_queue_create(device, NULL, &launches));
    check(ferry_alloc(ferry_device_pool(device), sizeof bytes, 0, &buffer));
    check(ferry_kernel_build(device, source, NULL, &stop));
    check(ferry_launch(launches, stop, 1, NULL, 0, NULL));
    if (waitid(P_PID, (id_t)info.pid, &(siginfo_t){0}, WSTOPPED) != 0)
        err(EXIT_FAILURE, "the worker did not stop");
    for (int i = 0; i < 500; i++)
        check(ferry_write(copies, buffer, 0, bytes, sizeof bytes, NULL));
    if (argc == 1)
        exit(EXIT_SUCCESS);
    for (;;)
        pause();
}
