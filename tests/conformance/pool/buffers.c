/* What ferry_alloc() hands out: sizes, alignment, addresses, and bytes of one's own. */
#include "support/fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

SUITE(buffers);

static uint64_t address_in_kernel(ferry_kernel *address_of, ferry_buffer buffer)
{
    uint64_t address = 1;
    OK(ferry_launch(queue, address_of, 1,
                    FERRY_ARGS(ferry_at(buffer, 0), ferry_out(&address, sizeof address)), NULL));
    OK(ferry_finish(queue));
    return address;
}

/* llnl/Umpire#358, like the next test. */
Test(buffers, odd_sizes_are_aligned_as_a_kernel_sees_them_before_and_after_reuse)
{
    ferry_kernel *address_of = portable_kernel(device, "address_of");
    const size_t aligns[] = {0, 64, 4096, 8192, 2 * MIB};
    const size_t sizes[] = {1, 63, 4097, 100003, 2 * MIB + 1};
    for (size_t round = 0; round < 2 * COUNT(aligns); round++) {
        size_t align = aligns[round % COUNT(aligns)];
        if (alignment_is_refused(align))
            continue;
        ferry_buffer held[2 * COUNT(sizes)];
        for (size_t i = 0; i < COUNT(held); i++) {
            OK(ferry_alloc(ferry_device_pool(device), sizes[i / 2], align, &held[i]));
            EQUAL(address_in_kernel(address_of, held[i]) % (align ? align : 64), 0);
        }
        for (size_t i = 0; i < COUNT(held); i++)
            OK(ferry_free(held[i]));
    }
}

Test(buffers, an_alignment_that_cannot_be_had_is_refused)
{
    ferry_pool *pool = ferry_device_pool(device);
    ferry_buffer buffer;
    GIVES(FERRY_INVALID, ferry_alloc(pool, 100, 48, &buffer));
    ERROR_SAYS("48");
    GIVES(FERRY_UNSUPPORTED, ferry_alloc(pool, 100, (size_t)1 << 62, &buffer));
    EQUAL(pool_info(pool).buffers, 0);
}

Test(buffers, the_device_address_is_the_one_that_a_kernel_sees)
{
    ferry_buffer buffer = new_buffer(ferry_device_pool(device), 12345);
    ferry_buffer_info info = buffer_info(buffer);
    uint64_t features = device_info(device).features;
    uint64_t seen = address_in_kernel(portable_kernel(device, "address_of"), buffer);
    EQUAL(info.bytes, 12345);
    EQUAL(info.device_address, features & FERRY_POINTERS ? seen : 0);
    EQUAL(info.host_address != NULL, (features & FERRY_HOST_VISIBLE) != 0);
}

Test(buffers, the_host_address_leads_to_the_same_bytes)
{
    require(FERRY_HOST_VISIBLE);
    ferry_buffer buffer = new_words(device, 100, 4);
    uint32_t *words = buffer_info(buffer).host_address;
    ALL_WORDS(words, 100, 4);
    words[99] = 5;
    EQUAL(word_at(buffer, 99), 5);
}

Test(buffers, one_of_no_bytes_is_a_buffer_like_any_other)
{
    ferry_pool *pool = ferry_device_pool(device);
    ferry_buffer first = new_buffer(pool, 0), second = new_buffer(pool, 0);
    HOLDS(first.id != 0 && first.id != second.id);
    EQUAL(buffer_info(first).bytes, 0);
    OK(ferry_write(queue, first, 0, "", 0, NULL));
    GIVES(FERRY_OUT_OF_RANGE, ferry_write(queue, first, 0, "x", 1, NULL));
    OK(ferry_free(first));
    OK(ferry_finish(queue));
}

Test(buffers, more_than_the_largest_buffer_is_refused)
{
    const size_t sizes[] = {device_info(device).max_buffer + 1, SIZE_MAX - 4095, SIZE_MAX};
    ferry_pool *pool = new_pool(0, 0);
    ferry_buffer buffer;
    for (size_t i = 0; i < COUNT(sizes); i++)
        GIVES(FERRY_NO_MEMORY, ferry_alloc(pool, sizes[i], 0, &buffer));
    EQUAL(pool_info(pool).reserved, 0);
}

static size_t memory_at_hand(void)
{
    char text[256] = "";
    FILE *file = fopen("/proc/meminfo", "r");
    HOLDS(file != NULL);
    HOLDS(fread(text, 1, sizeof text - 1, file) > 0);
    fclose(file);
    const char *line = strstr(text, "MemAvailable:");
    HOLDS(line != NULL);
    return strtoull(line + strlen("MemAvailable:"), NULL, 10) * KIB;
}

/* inducer/pycuda#282 */
Test(buffers, markers_come_back_from_around_2_and_4_gibibytes)
{
#ifdef TEST_SANITIZED
    cr_skip_test("not under a sanitizer: touching 4 GiB once, in the plain build, is enough");
#endif
    /* The larger goes first, so that the other can have its memory. */
    const size_t sizes[] = {4 * GIB + 4096, 2 * GIB};
    if (sizes[0] > device_info(device).max_buffer || sizes[0] + GIB > memory_at_hand())
        cr_skip_test("there is no room here for a buffer of 4 GiB");

    for (size_t i = 0; i < COUNT(sizes); i++) {
        /* An offset cut to 31 or 32 bits would land on the marker at 0. */
        const size_t places[] = {0, 2 * GIB - 4, 2 * GIB, 4 * GIB - 4, 4 * GIB, sizes[0] - 4};
        static const uint32_t markers[] = {11, 22, 33, 44, 55, 66};
        ferry_buffer buffer = new_buffer(ferry_device_pool(device), sizes[i]);
        EQUAL(buffer_info(buffer).bytes, sizes[i]);
        for (size_t j = 0; j < COUNT(places) && places[j] < sizes[i]; j++)
            OK(ferry_write(queue, buffer, places[j], &markers[j], 4, NULL));

        ferry_kernel *add = portable_kernel(device, "add");
        for (size_t j = 0; j < COUNT(places) && places[j] < sizes[i]; j++) {
            OK(ferry_launch(queue, add, 1,
                            FERRY_ARGS(ferry_at(buffer, places[j]), ferry_u32(100), ferry_u64(1)),
                            NULL));
            EQUAL(word_at(buffer, places[j] / 4), markers[j] + 100);
        }
        OK(ferry_free(buffer));
    }
}

struct churner {
    ferry_pool *pool;
    ferry_queue *queue;
    uint64_t seed;
    unsigned faults;
};

/* Keeps a few buffers of random sizes, each stamped at both ends, and looks at the stamps
 * before it frees one. */
static void *churn(void *argument)
{
    struct churner *self = argument;
    struct {
        ferry_buffer buffer;
        size_t last;
        uint64_t stamp;
    } held[8] = {0};
    for (int round = 0; round < 300; round++) {
        size_t i = random_next(&self->seed) % COUNT(held);
        if (held[i].buffer.id) {
            uint64_t ends[2] = {0};
            self->faults +=
                ferry_read(self->queue, &ends[0], held[i].buffer, 0, 8, NULL) ||
                ferry_read(self->queue, &ends[1], held[i].buffer, held[i].last, 8, NULL) ||
                ferry_free(held[i].buffer) || ferry_finish(self->queue) ||
                ends[0] != held[i].stamp || ends[1] != held[i].stamp;
        }
        held[i].stamp = random_next(&self->seed);
        held[i].last = 8 + held[i].stamp % ((size_t)16 << random_next(&self->seed) % 19);
        self->faults +=
            ferry_alloc(self->pool, held[i].last + 8, 0, &held[i].buffer) ||
            ferry_write(self->queue, held[i].buffer, 0, &held[i].stamp, 8, NULL) ||
            ferry_write(self->queue, held[i].buffer, held[i].last, &held[i].stamp, 8, NULL);
    }
    for (size_t i = 0; i < COUNT(held); i++)
        self->faults += ferry_free(held[i].buffer) != FERRY_OK;
    self->faults += ferry_finish(self->queue) != FERRY_OK;
    return NULL;
}

Test(buffers, those_of_four_threads_never_share_bytes)
{
    ferry_pool *pool = new_pool(0, 0);
    struct churner churners[4];
    pthread_t threads[COUNT(churners)];
    for (size_t i = 0; i < COUNT(churners); i++) {
        churners[i] = (struct churner){.pool = pool, .queue = new_queue(device), .seed = i};
        EQUAL(pthread_create(&threads[i], NULL, churn, &churners[i]), 0);
    }
    for (size_t i = 0; i < COUNT(churners); i++)
        EQUAL(pthread_join(threads[i], NULL), 0);
    for (size_t i = 0; i < COUNT(churners); i++)
        EQUAL(churners[i].faults, 0);
    EQUAL(pool_info(pool).in_use, 0);
    OK(ferry_pool_destroy(pool));
}
