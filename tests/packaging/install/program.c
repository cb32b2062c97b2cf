/* A user's program, built against an installed ferry: it runs the kernel in the file argv[1]
 * over the text argv[2], and prints the result. */
#include <ferry.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    char *text = argv[2];
    size_t bytes = strlen(text);
    ferry_device *device;
    ferry_queue *queue;
    ferry_kernel *kernel;
    if (ferry_open(NULL, NULL, &device) || ferry_queue_create(device, NULL, &queue) ||
        ferry_kernel_load(device, argv[1], NULL, &kernel) ||
        ferry_launch(queue, kernel, bytes,
                     FERRY_ARGS(ferry_in(text, bytes), ferry_out(text, bytes), ferry_u64(bytes),
                                ferry_u64(0)),
                     NULL) ||
        ferry_close(device)) {
        fprintf(stderr, "%s\n", ferry_error());
        return 1;
    }
    puts(text);
    return 0;
}
