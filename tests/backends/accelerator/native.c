/* Tests ferry_native(), as far as is possible without calling a driver. */
#include "buffers.h"

#include <pthread.h>
#include <stdatomic.h>

/* Records one call of the native function. */
struct call_record {
    ferry_status result;
    atomic_uint position; /* among the test's calls, from 1; 0 if it was not called */
    pthread_t thread;
    ferry_native_call call;
    ferry_native_memory memory[4];
};

static atomic_uint call_count;

static void set_up(void)
{
    fixture_set_up();
    call_count = 0;
}

SUITE_WITH(native, set_up);

static ferry_status record_call(const ferry_native_call *call, void *user)
{
    struct call_record *record = user;
    record->thread = pthread_self();
    record->call = *call;
    for (size_t i = 0; i < call->count && i < COUNT(record->memory); i++)
        record->memory[i] = call->memory[i];
    record->position = ++call_count;
    return record->result;
}

static void require_native(void)
{
    ferry_device_info info = device_info(device);
    if (!(info.features & FERRY_NATIVE))
        cr_skip_test("not on %s: it has no driver", info.name);
}

Test(native, it_is_supported_exactly_where_the_feature_says)
{
    bool native = device_has(FERRY_NATIVE);
    struct call_record record = {0};
    ferry_signal done;
    GIVES(native ? FERRY_OK : FERRY_UNSUPPORTED,
          ferry_native(queue, record_call, &record, NULL, 0, &done));
    GIVES(native ? FERRY_OK : FERRY_UNSUPPORTED, ferry_wait(done, FERRY_FOREVER));
    OK(ferry_finish(queue));
    EQUAL(record.position, native);
}

Test(native, calls_come_in_queue_order_with_the_queues_own_stream)
{
    require_native();
    struct call_record own[3] = {0}, other = {0};
    ferry_queue *second = new_queue(device);
    struct gate *gate = hold_queue(queue);
    for (size_t i = 0; i < COUNT(own); i++)
        OK(ferry_native(queue, record_call, &own[i], NULL, 0, NULL));
    OK(ferry_native(second, record_call, &other, NULL, 0, NULL));
    OK(ferry_finish(second));
    EQUAL(call_count, 1);
    gate_open(gate);
    OK(ferry_finish(queue));
    for (size_t i = 0; i < COUNT(own); i++) {
        EQUAL(own[i].position, i + 2);
        EQUAL(own[i].call.struct_size, sizeof own[i].call);
        EQUAL(own[i].call.count, 0);
        HOLDS(own[i].call.stream && own[i].call.stream == own[0].call.stream);
        HOLDS(own[i].call.stream != other.call.stream);
        HOLDS(own[i].call.context && own[i].call.context == other.call.context);
        HOLDS(!pthread_equal(own[i].thread, pthread_self()));
    }
}

Test(native, it_waits_for_another_queue_when_told_to)
{
    require_native();
    struct call_record first = {0}, then = {0};
    ferry_queue *second = new_queue(device);
    ferry_signal signal, done;
    struct gate *gate = hold_queue(queue);
    OK(ferry_native(queue, record_call, &first, NULL, 0, &signal));
    OK(ferry_after(second, signal));
    OK(ferry_native(second, record_call, &then, NULL, 0, &done));
    GIVES(FERRY_PENDING, ferry_wait(done, 0.01));
    gate_open(gate);
    OK(ferry_wait(done, FERRY_FOREVER));
    EQUAL(first.position, 1);
    EQUAL(then.position, 2);
}

Test(native, its_failure_stops_what_follows_until_a_reset)
{
    require_native();
    struct call_record failing = {.result = FERRY_IO}, later = {0};
    ferry_buffer x = new_words(device, 1, 1);
    uint32_t two = 2;
    ferry_signal before, failed, skipped;
    struct gate *gate = hold_queue(queue);
    OK(ferry_write(queue, x, 0, &two, 4, &before));
    OK(ferry_native(queue, record_call, &failing, FERRY_ARGS(ferry_at(x, 0)), &failed));
    OK(ferry_fill(queue, x, 0, 4, "skip", 4, NULL));
    OK(ferry_native(queue, record_call, &later, NULL, 0, &skipped));
    gate_open(gate);
    GIVES(FERRY_IO, ferry_wait(skipped, FERRY_FOREVER));
    GIVES(FERRY_IO, ferry_wait(failed, 0));
    OK(ferry_wait(before, 0));
    EQUAL(later.position, 0);
    OK(ferry_queue_reset(queue));
    OK(ferry_native(queue, record_call, &later, NULL, 0, NULL));
    EQUAL(word_at(x, 0), 2);
    HOLDS(later.call.stream == failing.call.stream);
}

Test(native, it_is_not_called_after_a_cancel)
{
    require_native();
    struct call_record record = {0};
    struct gate *gate = hold_queue(queue);
    OK(ferry_native(queue, record_call, &record, NULL, 0, NULL));
    OK(ferry_cancel(queue));
    gate_open(gate);
    GIVES(FERRY_CANCELLED, ferry_finish(queue));
    EQUAL(record.position, 0);
}

Test(native, each_argument_but_a_use_becomes_a_memory_entry)
{
    require_native();
    struct call_record record = {0};
    ferry_buffer x = new_words(device, 100, 0), used = new_words(device, 1, 0);
    ferry_arg args[] = {ferry_at(x, 0), ferry_uses(used), ferry_at(x, 13)};
    struct gate *gate = hold_queue(queue);
    OK(ferry_native(queue, record_call, &record, args, COUNT(args), NULL));
    args[0] = args[2] = ferry_at(used, 0);
    gate_open(gate);
    OK(ferry_finish(queue));
    EQUAL(record.call.count, 2);
    EQUAL(record.memory[0].address, buffer_info(x).device_address);
    if (device_has(FERRY_POINTERS)) {
        EQUAL(record.memory[1].address, record.memory[0].address + 13);
    } else {
        EQUAL(record.memory[1].address, 0);
        HOLDS(record.memory[0].object && record.memory[0].object == record.memory[1].object);
        EQUAL(record.memory[1].offset, record.memory[0].offset + 13);
    }
}

Test(native, host_ranges_are_copied_as_for_a_launch)
{
    require_native();
    struct call_record record = {0};
    uint32_t *mapped = scratch_words(100, 1), *unmapped = scratch_words(100, 2);
    OK(ferry_map(queue, FERRY_ARGS(ferry_in(mapped, 400)), NULL));
    OK(ferry_finish(queue));
    mapped[50] = 9;
    ferry_buffer copy;
    size_t offset;
    OK(ferry_lookup(device, mapped + 50, &copy, &offset));
    OK(ferry_native(
        queue, record_call, &record,
        FERRY_ARGS(ferry_out(mapped + 50, 4), ferry_at(copy, offset), ferry_inout(unmapped, 400)),
        NULL));
    OK(ferry_finish(queue));
    EQUAL(record.call.count, 3);
    SAME_BYTES(&record.memory[0], &record.memory[1], sizeof *record.memory);
    HOLDS(record.memory[2].address || record.memory[2].object);
    ALL_WORDS(mapped, 100, 1);
    ALL_WORDS(unmapped, 100, 2);
    EQUAL(device_info(device).bytes_to_device, 800);
    EQUAL(device_info(device).bytes_to_host, 404);
}

Test(native, a_buffer_that_it_names_is_not_reused_before_it_ends)
{
    require_no_redzones();
    require_native();
    ferry_pool *pool = new_pool(0, 2 * MIB);
    for (int use = 0; use < 2; use++) {
        struct call_record record = {0};
        ferry_buffer x = new_buffer(pool, 2 * MIB);
        struct gate *gate = hold_queue(queue);
        OK(ferry_native(queue, record_call, &record,
                        FERRY_ARGS(use ? ferry_uses(x) : ferry_at(x, 0)), NULL));
        OK(ferry_free(x));
        gate_open_when_blocked(gate);
        OK(ferry_free(new_buffer(pool, 2 * MIB)));
        HOLDS(record.position > 0);
    }
}

Test(native, what_is_no_device_memory_is_refused)
{
    require_native();
    struct call_record record = {0};
    ferry_buffer x = new_words(device, 1, 0), pinned = new_pinned(NULL, 4);
    GIVES(FERRY_INVALID, ferry_native(queue, NULL, NULL, NULL, 0, NULL));
    GIVES(FERRY_INVALID, ferry_native(queue, record_call, &record, FERRY_ARGS(ferry_u64(1)), NULL));
    GIVES(FERRY_INVALID,
          ferry_native(queue, record_call, &record, FERRY_ARGS(ferry_at(pinned, 0)), NULL));
    GIVES(FERRY_OUT_OF_RANGE,
          ferry_native(queue, record_call, &record, FERRY_ARGS(ferry_at(x, 5)), NULL));
    GIVES(FERRY_NOT_PRESENT,
          ferry_native(queue, record_call, &record, FERRY_ARGS(ferry_present(&record)), NULL));
    OK(ferry_free(x));
    GIVES(FERRY_STALE, ferry_native(queue, record_call, &record, FERRY_ARGS(ferry_at(x, 0)), NULL));
    OK(ferry_finish(queue));
    EQUAL(record.position, 0);
}
