/* Forks having called the library but opened nothing. Parent and child then each move a word
 * through a device of their own, and print it. */
#include <ferry.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int round_trip(uint32_t word)
{
    ferry_device *device;
    ferry_queue *queue;
    ferry_buffer buffer;
    uint32_t back = 0;
    if (ferry_open(NULL, NULL, &device) || ferry_queue_create(device, NULL, &queue) ||
        ferry_alloc(ferry_device_pool(device), sizeof word, 0, &buffer) ||
        ferry_write(queue, buffer, 0, &word, sizeof word, NULL) ||
        ferry_read(queue, &back, buffer, 0, sizeof back, NULL) || ferry_close(device)) {
        fprintf(stderr, "%s\n", ferry_error());
        return 1;
    }
    printf("%u\n", back);
    return 0;
}

int main(void)
{
    if (ferry_wait((ferry_signal){0}, 0) != FERRY_OK)
        return 1;
    pid_t child = fork();
    if (child == 0)
        return round_trip(11);
    int status;
    return child < 0 || waitpid(child, &status, 0) != child || status != 0 || round_trip(22);
}
