/* Forks with one of everything made and work pending. The child tries every call on what it has
 * inherited; then the parent lets its work run, and prints the result. */
#include <ferry.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIZED(type, ...) (&(type){.struct_size = sizeof(type), __VA_ARGS__})

static const char source[] =
    "#include <ferry/kernel.h>\n"
    "FERRY_KERNEL void add(FERRY_GLOBAL uint32_t *x, uint32_t value) { *x += value; }\n";

static ferry_device *device;
static ferry_pool *pool;
static ferry_buffer buffer;
static ferry_queue *queue;
static ferry_kernel *kernel;
static ferry_pipeline *pipeline;
static ferry_signal pending;
static sem_t gate;

static ferry_status pass_gate(void *unused)
{
    (void)unused;
    return sem_wait(&gate) == 0 ? FERRY_OK : FERRY_IO;
}

static ferry_status stage_nothing(ferry_chunk *chunk, void *unused)
{
    (void)chunk, (void)unused;
    return FERRY_OK;
}

static int count_not_stale(void)
{
    const ferry_status results[] = {
        ferry_device_describe(device, SIZED(ferry_device_info)),
        ferry_pool_create(device, NULL, &(ferry_pool *){NULL}),
        ferry_wait(ferry_pool_warm(pool), 0),
        ferry_pool_describe(pool, SIZED(ferry_pool_info)),
        ferry_pool_trim(pool, 0),
        ferry_alloc(pool, 4, 0, &(ferry_buffer){0}),
        ferry_buffer_describe(buffer, SIZED(ferry_buffer_info)),
        ferry_queue_create(device, NULL, &(ferry_queue *){NULL}),
        ferry_wait(pending, FERRY_FOREVER),
        ferry_after(queue, pending),
        ferry_mark(queue, NULL),
        ferry_write(queue, buffer, 0, "oops", 4, NULL),
        ferry_read(queue, &(uint32_t){0}, buffer, 0, 4, NULL),
        ferry_copy(queue, buffer, 0, buffer, 4, 4, NULL),
        ferry_call(queue, pass_gate, NULL, NULL),
        ferry_kernel_build(device, source, NULL, &(ferry_kernel *){NULL}),
        ferry_launch(queue, kernel, 1, FERRY_ARGS(ferry_at(buffer, 0), ferry_u32(1)), NULL),
        ferry_cancel(queue),
        ferry_finish(queue),
        ferry_queue_reset(queue),
        ferry_pipeline_create(&device, 1, SIZED(ferry_pipeline_options, .stage = stage_nothing),
                              &(ferry_pipeline *){NULL}),
        ferry_pipeline_run(pipeline, ferry_from_nothing(1), ferry_to_nothing(), NULL),
        ferry_pipeline_describe(pipeline, SIZED(ferry_pipeline_info)),
        ferry_pipeline_cancel(pipeline),
        ferry_pipeline_destroy(pipeline),
        ferry_free(buffer),
        ferry_pool_destroy(pool),
        ferry_queue_destroy(queue),
        ferry_close(device),
    };
    int count = 0;
    for (size_t i = 0; i < sizeof results / sizeof *results; i++) {
        if (results[i] != FERRY_STALE) {
            fprintf(stderr, "the child's call %zu gave %s\n", i, ferry_status_name(results[i]));
            count++;
        }
    }
    return count;
}

static int fail(void)
{
    fprintf(stderr, "%s\n", ferry_error());
    return 1;
}

int main(void)
{
    uint32_t word = 1;
    sem_init(&gate, 0, 0);
    if (ferry_open(NULL, NULL, &device) || ferry_queue_create(device, NULL, &queue) ||
        ferry_pool_create(device, SIZED(ferry_pool_options, .reserve = 1 << 20), &pool) ||
        ferry_alloc(pool, 8, 0, &buffer) || ferry_kernel_build(device, source, NULL, &kernel) ||
        ferry_pipeline_create(&device, 1, SIZED(ferry_pipeline_options, .stage = stage_nothing),
                              &pipeline) ||
        ferry_write(queue, buffer, 0, &word, sizeof word, NULL) || ferry_finish(queue) ||
        ferry_call(queue, pass_gate, NULL, NULL) ||
        ferry_launch(queue, kernel, 1, FERRY_ARGS(ferry_at(buffer, 0), ferry_u32(2)), &pending))
        return fail();

    pid_t child = fork();
    if (child == 0)
        _exit(count_not_stale());
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return 1;

    sem_post(&gate);
    if (ferry_read(queue, &word, buffer, 0, sizeof word, NULL) || ferry_close(device))
        return fail();
    printf("the parent has %u\n", word);
    return status != 0;
}
