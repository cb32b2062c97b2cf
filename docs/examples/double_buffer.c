/* Double buffering by hand: while the device works on the chunk in one slot, the host empties and
 * refills the other. A pipeline does this for you (see stream.c); write the loop yourself only
 * if your program must control it. */
#include <err.h>
#include <ferry.h>
#include <stdio.h>
#include <stdlib.h>

enum { ITEMS = 1000000, CHUNK = 1 << 16, SLOTS = 2 };

static const char source[] = "#include <ferry/kernel.h>\n"
                             "FERRY_KERNEL void triple(FERRY_GLOBAL uint32_t *x, uint64_t n)\n"
                             "{\n"
                             "    FERRY_FOR(i, n) x[i] *= 3;\n"
                             "}\n";

/* With a queue each, one slot's copies can run beside the other's kernel. */
struct slot {
    ferry_queue *queue;
    ferry_buffer buffer;
    ferry_signal done; /* do not touch `host` until this fires */
    size_t items;
    uint32_t host[CHUNK];
};

static uint32_t produced, consumed;

static void check(ferry_status status)
{
    if (status != FERRY_OK)
        errx(EXIT_FAILURE, "%s", ferry_error());
}

/* Stands for your source. Returns 0 at its end. */
static size_t produce(uint32_t *chunk)
{
    size_t items = 0;
    while (items < CHUNK && produced < ITEMS)
        chunk[items++] = produced++;
    return items;
}

/* Stands for your sink. */
static void consume(const uint32_t *chunk, size_t items)
{
    for (size_t i = 0; i < items; i++, consumed++)
        if (chunk[i] != 3 * consumed)
            errx(EXIT_FAILURE, "wrong value %u at %u", chunk[i], consumed);
}

static void enqueue(struct slot *slot, ferry_kernel *triple)
{
    size_t bytes = slot->items * sizeof *slot->host;
    check(ferry_write(slot->queue, slot->buffer, 0, slot->host, bytes, NULL));
    check(ferry_launch(slot->queue, triple, slot->items,
                       FERRY_ARGS(ferry_at(slot->buffer, 0), ferry_u64(slot->items)), NULL));
    check(ferry_read(slot->queue, slot->host, slot->buffer, 0, bytes, &slot->done));
}

int main(void)
{
    static struct slot slots[SLOTS];
    ferry_device *device;
    ferry_kernel *triple;
    check(ferry_open(NULL, NULL, &device));
    check(ferry_kernel_build(device, source, NULL, &triple));
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        check(ferry_queue_create(device, NULL, &slot->queue));
        check(ferry_alloc(ferry_device_pool(device), sizeof slot->host, 0, &slot->buffer));
    }

    /* A zeroed signal has already succeeded, so the first turns need no case of their own. The
     * loop ends when the source has had no data for any of the slots. */
    for (int turn = 0, idle = 0; idle < SLOTS; turn = (turn + 1) % SLOTS) {
        struct slot *slot = &slots[turn];
        check(ferry_wait(slot->done, FERRY_FOREVER));
        consume(slot->host, slot->items);
        slot->items = produce(slot->host);
        if (slot->items > 0)
            enqueue(slot, triple);
        else
            idle++;
    }
    if (consumed != ITEMS)
        errx(EXIT_FAILURE, "wrong count: %u of %d items came back", consumed, ITEMS);

    ferry_device_info info = {.struct_size = sizeof info};
    check(ferry_device_describe(device, &info));
    printf("%u items tripled in %d chunks\n", consumed, (int)info.launches);
    check(ferry_close(device));
    return EXIT_SUCCESS;
}
