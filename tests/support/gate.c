/* A gate is two polled words, so that a kernel in another process can use one too. */
#include "gate.h"

#include "fixture.h"
#include "process_stats.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { OPEN, REACHED, WORDS }; /* as hold() in kernels/libc.c has them */

struct gate {
    atomic_uint *words; /* `own`, or the bytes of `buffer` or of `file` */
    atomic_uint own[WORDS];
    ferry_buffer buffer;
    ferry_kernel *kernel;
    pthread_t opener;
    ferry_status status;
    int file;              /* 0: none */
    _Atomic pid_t sleeper; /* the thread that `opener` watches; 0: there is no opener */
    atomic_bool opened;    /* readable even when the device's memory is gone */
    bool native;
};

static struct gate gates[32];
static size_t gate_count;

void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
}

struct gate *gate_new(void)
{
    HOLDS(gate_count < COUNT(gates));
    struct gate *gate = &gates[gate_count++];
    gate->words = gate->own;
    return gate;
}

ferry_status gate_pass(void *gate)
{
    struct gate *self = gate;
    atomic_store(&self->words[REACHED], 1);
    AWAIT(atomic_load(&self->words[OPEN]));
    return self->status;
}

static struct gate *gate_new_in_a_file(ferry_device *on)
{
    require_libc_kernels();
    struct gate *gate = gate_new();
    OK(ferry_kernel_load(on, scratch_built(TEST_KERNEL_DIR "/remote_gate.c"), "hold",
                         &gate->kernel));
    int file = memfd_create("gate", MFD_CLOEXEC);
    HOLDS(file > 0 && ftruncate(file, sizeof gate->own) == 0);
    void *words = mmap(NULL, sizeof gate->own, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    HOLDS(words != MAP_FAILED);
    gate->file = file;
    gate->words = words;
    return gate;
}

struct gate *gate_new_on(ferry_device *on)
{
    if (device_is_remote() && !(device_info(on).features & FERRY_HOST_VISIBLE))
        return gate_new_in_a_file(on);
    struct gate *gate = gate_new();
    if ((gate->native = device_info(on).features & FERRY_NATIVE))
        return gate;
    gate->kernel = libc_kernel(on, "hold");

    /* A pool of its own leaves the figures of the device's pool to the test. */
    ferry_pool *pool;
    OK(ferry_pool_create(on, NULL, &pool));
    gate->buffer = new_buffer(pool, sizeof gate->own);
    gate->words = buffer_info(gate->buffer).host_address;
    atomic_store(&gate->words[OPEN], 0);
    atomic_store(&gate->words[REACHED], 0);
    return gate;
}

static ferry_status pass_natively(const ferry_native_call *call, void *gate)
{
    (void)call;
    return gate_pass(gate);
}

ferry_status gate_enqueue(struct gate *gate, ferry_queue *on, ferry_signal *done)
{
    if (gate->native)
        return ferry_native(on, pass_natively, gate, NULL, 0, done);
    if (!gate->kernel)
        return ferry_call(on, gate_pass, gate, done);
    if (gate->file)
        return ferry_launch(on, gate->kernel, 1,
                            FERRY_ARGS(ferry_i32(getpid()), ferry_i32(gate->file)), done);
    return ferry_launch(on, gate->kernel, 1, FERRY_ARGS(ferry_at(gate->buffer, 0)), done);
}

struct gate *hold_queue(ferry_queue *on)
{
    struct gate *gate = gate_new();
    OK(gate_enqueue(gate, on, NULL));
    gate_await(gate);
    return gate;
}

struct gate *hold_device(ferry_device *which, ferry_queue *on, ferry_signal *done)
{
    struct gate *gate = gate_new_on(which);
    OK(gate_enqueue(gate, on, done));
    gate_await(gate);
    return gate;
}

const char *name_of_hold(void)
{
    return device_has(FERRY_NATIVE) ? "native" : "hold";
}

void gate_await(struct gate *gate)
{
    AWAIT(atomic_load(&gate->words[REACHED]));
}

void gate_open(struct gate *gate)
{
    gate_open_with(gate, FERRY_OK);
}

void gate_open_with(struct gate *gate, ferry_status status)
{
    if (atomic_exchange(&gate->opened, true))
        return;
    gate->status = status;
    /* Publishes `status`; pairs with the load in gate_pass(). */
    atomic_store(&gate->words[OPEN], 1);
}

bool gate_is_open(struct gate *gate)
{
    return atomic_load(&gate->opened);
}

static void *open_when_blocked(void *argument)
{
    struct gate *gate = argument;
    AWAIT(atomic_load(&gate->sleeper));

    /* Checking several times in a row tells a real wait from a brief wait for a lock. */
    for (int asleep = 0; asleep < 10 && !gate_is_open(gate); nap())
        asleep = thread_is_asleep(gate->sleeper) ? asleep + 1 : 0;
    gate_open(gate);
    return NULL;
}

void gate_open_when_blocked(struct gate *gate)
{
    EQUAL(pthread_create(&gate->opener, NULL, open_when_blocked, gate), 0);
    /* Only now, since pthread_create() itself may sleep. */
    atomic_store(&gate->sleeper, gettid());
}

void gates_open_all(void)
{
    for (size_t i = 0; i < gate_count; i++) {
        gate_open(&gates[i]);
        if (atomic_load(&gates[i].sleeper))
            pthread_join(gates[i].opener, NULL);
    }
}

void gates_release(void)
{
    for (size_t i = 0; i < gate_count; i++)
        if (gates[i].file) {
            munmap(gates[i].words, sizeof gates[i].own);
            close(gates[i].file);
        }
    memset(gates, 0, sizeof gates);
    gate_count = 0;
}
