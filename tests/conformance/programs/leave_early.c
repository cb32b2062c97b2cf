/* Returns from main() with transfers in flight, work that can never end, and nothing closed.
 * It prints the pid of the process that runs its kernels. */
#include <ferry.h>
#include <stdio.h>
#include <unistd.h>

static char bytes[16 << 20];

static ferry_status never_return(void *unused)
{
    (void)unused;
    for (;;)
        pause();
    return FERRY_OK;
}

int main(void)
{
    /* Static, so that a leak checker sees that they are still held. */
    static ferry_device *device;
    static ferry_queue *busy, *stuck;
    ferry_buffer buffer;
    ferry_device_info info = {.struct_size = sizeof info};
    int failed = ferry_open(NULL, NULL, &device) || ferry_device_describe(device, &info) ||
                 ferry_queue_create(device, NULL, &busy) ||
                 ferry_queue_create(device, NULL, &stuck) ||
                 ferry_alloc(ferry_device_pool(device), sizeof bytes, 0, &buffer) ||
                 ferry_call(stuck, never_return, NULL, NULL);
    for (int i = 0; i < 200 && !failed; i++)
        failed = ferry_write(busy, buffer, 0, bytes, sizeof bytes, NULL) ||
                 ferry_read(busy, bytes, buffer, 0, sizeof bytes, NULL);
    if (failed)
        fprintf(stderr, "%s\n", ferry_error());
    printf("%lld\n", (long long)info.pid);
    return failed;
}
