/* Listing, choosing, describing and closing devices. */
#include "support/fixture.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

SUITE(devices);

struct listing {
    size_t count;
    struct {
        const char *name, *missing;
    } entries[32];
};

/* The listing runs on the test's own thread, so this may check. */
static ferry_status note_entry(const ferry_device_entry *entry, void *user)
{
    struct listing *listing = user;
    EQUAL(entry->struct_size, sizeof *entry);
    HOLDS(*entry->description && !strchr(entry->description, '\n'));
    HOLDS(listing->count < COUNT(listing->entries));
    listing->entries[listing->count].name = scratch_format("%s", entry->name);
    listing->entries[listing->count++].missing =
        entry->missing ? scratch_format("%s", entry->missing) : NULL;
    return FERRY_OK;
}

Test(devices, the_list_tells_truly_which_ones_open)
{
    struct listing listing = {0};
    OK(ferry_device_list(note_entry, &listing));
    size_t always_there = 0;
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i].name, *missing = listing.entries[i].missing;
        ferry_device *opened;
        GIVES(missing ? FERRY_UNAVAILABLE : FERRY_OK, ferry_open(name, NULL, &opened));
        if (missing) {
            HOLDS(*missing);
            continue;
        }
        CONTAINS(device_info(opened).name, name);
        OK(ferry_close(opened));
        always_there += strcmp(name, "host") == 0 || strcmp(name, "process") == 0;
    }
    EQUAL(always_there, 2);
}

static ferry_status stop_listing(const ferry_device_entry *entry, void *visits)
{
    (void)entry;
    ++*(int *)visits;
    return FERRY_CANCELLED;
}

Test(devices, a_visitor_can_end_the_listing)
{
    int visits = 0;
    GIVES(FERRY_CANCELLED, ferry_device_list(stop_listing, &visits));
    EQUAL(visits, 1);
}

Test(devices, with_no_name_the_environment_chooses_or_else_it_is_process)
{
    setenv("FERRY_DEVICE", "host", 1);
    CONTAINS(device_info(open_device(NULL)).name, "host");
    unsetenv("FERRY_DEVICE");
    CONTAINS(device_info(open_device(NULL)).name, "process");
}

Test(devices, a_missing_one_is_named_and_never_replaced)
{
    const char *const names[] = {"abacus", "hostile", "opencl:999", "cuda:999", "mpi:999/host"};
    for (size_t i = 0; i < COUNT(names); i++) {
        ferry_device *none;
        GIVES(FERRY_UNAVAILABLE, ferry_open(names[i], NULL, &none));
        ERROR_SAYS(names[i]);
        setenv("FERRY_DEVICE", names[i], 1);
        GIVES(FERRY_UNAVAILABLE, ferry_open(NULL, NULL, &none));
        ERROR_SAYS(names[i]);
    }
}

Test(devices, a_name_with_the_wrong_separator_is_refused_with_the_right_one)
{
    const char *const names[][2] = {{"CUDA 0", "try \"cuda:0\""},
                                    {"opencl1", "try \"opencl:1\""},
                                    {"host-check\r", "try \"host:check\""},
                                    {"MPI 1 / host", "try \"mpi:1/host\""},
                                    {"process:0", "try \"process\""}};
    for (size_t i = 0; i < COUNT(names); i++) {
        GIVES(FERRY_UNAVAILABLE, ferry_open(names[i][0], NULL, &(ferry_device *){NULL}));
        ERROR_SAYS(names[i][1]);
    }
}

Test(devices, a_kernel_timeout_needs_isolation_and_a_number)
{
    ferry_device *made;
    GIVES(FERRY_INVALID,
          ferry_open(NULL, SIZED(ferry_device_options, .kernel_timeout = NAN), &made));
    bool isolated = device_info(device).features & FERRY_ISOLATED;
    GIVES(isolated ? FERRY_OK : FERRY_UNSUPPORTED,
          ferry_open(NULL, SIZED(ferry_device_options, .kernel_timeout = 10), &made));
    if (isolated)
        OK(ferry_close(made));
}

Test(devices, figures_count_finished_work_and_no_scalars)
{
    ferry_kernel *add = portable_kernel(device, "add");
    ferry_buffer x = new_buffer(ferry_device_pool(device), 400);
    uint32_t *words = scratch_words(100, 1);
    struct gate *gate = hold_queue(queue);
    OK(ferry_write(queue, x, 0, words, 400, NULL));
    for (int i = 0; i < 3; i++)
        OK(ferry_launch(queue, add, 1, FERRY_ARGS(ferry_at(x, 0), ferry_u32(1), ferry_u64(1)),
                        NULL));
    OK(ferry_read(queue, words, x, 0, 40, NULL));
    ferry_device_info info = device_info(device);
    EQUAL(info.bytes_to_device + info.bytes_to_host + info.launches, 0);

    gate_open(gate);
    OK(ferry_finish(queue));
    info = device_info(device);
    EQUAL(info.bytes_to_device, 400);
    EQUAL(info.bytes_to_host, 40);
    EQUAL(info.launches, 3);
}

static void *open_and_end(void *opened)
{
    if (ferry_open(NULL, NULL, opened) != FERRY_OK)
        *(ferry_device **)opened = NULL;
    return NULL;
}

Test(devices, one_outlives_the_thread_that_opened_it)
{
    OK(close_device(device));
    pthread_t thread;
    EQUAL(pthread_create(&thread, NULL, open_and_end, &device), 0);
    EQUAL(pthread_join(thread, NULL), 0);
    queue = new_queue(device);
    ferry_buffer x = new_words(device, 1, 1);
    OK(ferry_launch(queue, portable_kernel(device, "add"), 1,
                    FERRY_ARGS(ferry_at(x, 0), ferry_u32(2), ferry_u64(1)), NULL));
    EQUAL(word_at(x, 0), 3);
    OK(ferry_close(device));
}

Test(devices, close_waits_for_queued_work)
{
    ferry_kernel *add = portable_kernel(device, "add");
    uint32_t word = 1;
    struct gate *gate = hold_queue(queue);
    OK(ferry_launch(queue, add, 1, FERRY_ARGS(ferry_inout(&word, 4), ferry_u32(2), ferry_u64(1)),
                    NULL));
    gate_open_when_blocked(gate);
    OK(close_device(device));
    EQUAL(word, 3);
}

Test(devices, close_waits_for_work_of_other_devices_on_its_buffers)
{
    ferry_device *other = open_device(NULL);
    ferry_buffer there = new_words(other, MIB, 6), here = new_words(device, MIB, 0);
    struct gate *gate = hold_queue(queue);
    OK(ferry_copy(queue, here, 0, there, 0, 4 * MIB, NULL));
    gate_open_when_blocked(gate);
    OK(close_device(other));
    HOLDS(gate_is_open(gate));
    EQUAL(word_at(here, MIB - 1), 6);
}

Test(devices, a_queue_that_waits_for_a_closed_device_goes_on)
{
    ferry_device *other = open_device(NULL);
    atomic_uint calls = 0;
    struct gate *gate = hold_queue(queue);
    OK(ferry_after(queue, mark(new_queue(other))));
    OK(ferry_call(queue, count_call, &calls, NULL));
    OK(close_device(other));
    gate_open(gate);
    OK(ferry_finish(queue));
    EQUAL(calls, 1);
}

/* Enqueues a failure on a new queue, and does not look at the result. */
static ferry_signal fail_unseen(ferry_status status)
{
    ferry_queue *own = new_queue(device);
    ferry_signal failed;
    struct gate *gate = gate_new();
    OK(gate_enqueue(gate, own, &failed));
    gate_open_with(gate, status);
    return failed;
}

Test(devices, close_gives_the_failure_that_nobody_has_seen)
{
    GIVES(FERRY_IO, ferry_wait(fail_unseen(FERRY_IO), FERRY_FOREVER));
    ferry_buffer buffer = new_words(device, 1, 0);
    fail_unseen(FERRY_NOT_PRESENT);
    GIVES(FERRY_NOT_PRESENT, close_device(device));
    GIVES(FERRY_STALE, ferry_free(buffer));
}

Test(devices, close_does_not_repeat_a_failure_or_give_a_cancellation)
{
    ferry_queue *follower = new_queue(device);
    OK(ferry_after(follower, fail_unseen(FERRY_IO)));
    GIVES(FERRY_IO, ferry_finish(follower));
    struct gate *gate = hold_queue(queue);
    mark(queue);
    OK(ferry_cancel(queue));
    gate_open(gate);
    OK(close_device(device));
}
