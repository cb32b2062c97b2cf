/* Forks as often as its argument says, while one thread transfers and computes, and another makes
 * and destroys things. Each child must find all stale and exit cleanly; the parent checks its data.
 */
#include <err.h>
#include <ferry.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORDS = 1 << 20 };

static const char source[] = "#include <ferry/kernel.h>\n"
                             "FERRY_KERNEL void increment(FERRY_GLOBAL uint32_t *x, uint64_t n)\n"
                             "{ FERRY_FOR(i, n) x[i]++; }\n";

static ferry_device *device;
static ferry_queue *queue;
static ferry_kernel *increment;
static ferry_buffer buffer;
static uint32_t words[WORDS];
static atomic_uint rounds;
static atomic_bool stopping;

static void check(ferry_status status)
{
    if (status != FERRY_OK)
        errx(EXIT_FAILURE, "%s", ferry_error());
}

static void *transfer(void *unused)
{
    for (; !stopping; rounds++) {
        check(ferry_write(queue, buffer, 0, words, sizeof words, NULL));
        check(ferry_launch(queue, increment, WORDS,
                           FERRY_ARGS(ferry_at(buffer, 0), ferry_u64(WORDS)), NULL));
        check(ferry_read(queue, words, buffer, 0, sizeof words, NULL));
        check(ferry_finish(queue));
    }
    return unused;
}

/* So that forks find the pools' locks taken. */
static void *churn(void *unused)
{
    for (size_t bytes = 0; !stopping; bytes = (bytes + 1000) % 30000) {
        ferry_pool *pool;
        ferry_buffer small;
        check(ferry_pool_create(device, NULL, &pool));
        check(ferry_alloc(pool, bytes, 0, &small));
        check(ferry_free(small));
        check(ferry_pool_destroy(pool));
    }
    return unused;
}

static bool all_is_stale(void)
{
    return ferry_finish(queue) == FERRY_STALE &&
           ferry_write(queue, buffer, 0, "oops", 4, NULL) == FERRY_STALE &&
           ferry_alloc(ferry_device_pool(device), 4, 0, &(ferry_buffer){0}) == FERRY_STALE &&
           ferry_wait(ferry_pool_warm(ferry_device_pool(device)), FERRY_FOREVER) == FERRY_STALE &&
           ferry_free(buffer) == FERRY_STALE && ferry_device_restart(device) == FERRY_STALE &&
           ferry_open(NULL, NULL, &(ferry_device *){NULL}) == FERRY_STALE &&
           ferry_close(device) == FERRY_STALE;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(EXIT_FAILURE, "usage: forker DEVICE FORKS");
    check(ferry_open(argv[1], NULL, &device));
    check(ferry_queue_create(device, NULL, &queue));
    check(ferry_kernel_build(device, source, NULL, &increment));
    check(ferry_alloc(ferry_device_pool(device), sizeof words, 0, &buffer));
    for (uint32_t i = 0; i < WORDS; i++)
        words[i] = i;
    pthread_t threads[2];
    if (pthread_create(&threads[0], NULL, transfer, NULL) ||
        pthread_create(&threads[1], NULL, churn, NULL))
        errx(EXIT_FAILURE, "cannot start a thread");
    while (rounds == 0)
        usleep(100);

    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        int status = 0;
        pid_t child = fork();
        if (child == 0)
            exit(all_is_stale() ? EXIT_SUCCESS : EXIT_FAILURE);
        if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
            errx(EXIT_FAILURE, "a child ended with status %#x", (unsigned)status);
    }
    stopping = true;
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    for (uint32_t i = 0; i < WORDS; i++)
        if (words[i] != i + rounds)
            errx(EXIT_FAILURE, "word %u is %u after %u rounds", i, words[i], rounds);
    check(ferry_close(device));
    return EXIT_SUCCESS;
}
