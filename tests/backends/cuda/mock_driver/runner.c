/* mock-runner: runs one GPU's kernels. It is a process of its own, so that device addresses can
 * be valid here and fault in the application, and so that a kernel's fault is only an error there.
 */
#ifdef MOCK_CACHE_DIR
#include "runner.h"

#include "arena.h"
#include "store.h"

#include <cuda.h>
#include <dlfcn.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <ucontext.h>
#include <unistd.h>

enum { FIBER_STACK_BYTES = 128 << 10 };

struct triple {
    unsigned x, y, z;
};

struct module {
    struct module *next;
    uint64_t id;
    void *library;
};

static char *arena;
static struct chunk *table;
static struct request request;
static void (*kernel)(const unsigned char *parameters);
static bool has_open_host_chunks;

static ucontext_t scheduler, fibers[MAX_BLOCK_THREADS], *running;
static bool at_barrier;
static size_t heap_in_use;

/* ---- What prelude.hpp declares ---- */

#pragma GCC visibility push(default)

struct triple threadIdx, blockIdx, blockDim, gridDim;

_Noreturn void mock_end(int error)
{
    send(RUNNER_SOCKET, &error, sizeof error, MSG_NOSIGNAL);
    _exit(0);
}

void mock_barrier(void)
{
    at_barrier = true;
    if (running)
        swapcontext(running, &scheduler);
}

void *mock_malloc(size_t bytes)
{
    if (heap_in_use > request.heap_bytes || bytes > request.heap_bytes - heap_in_use)
        return NULL;
    void *block = malloc(bytes);
    heap_in_use += malloc_usable_size(block);
    return block ? memset(block, FRESH_BYTE, bytes) : NULL;
}

void mock_free(void *block)
{
    heap_in_use -= malloc_usable_size(block);
    free(block);
}

#pragma GCC visibility pop

/* ---- Memory ---- */

/* Makes the chunk that holds `address` accessible, if the kernel is allowed to use it. */
static bool open_chunk(const char *address)
{
    size_t index = ((uintptr_t)address - (uintptr_t)arena) / CHUNK_BYTES;
    if (index >= CHUNK_COUNT || !(table[index].owner & (request.accessible_gpus | HOST_OWNER)))
        return false;
    char *start = arena + index * CHUNK_BYTES;
    if (mprotect(start, CHUNK_BYTES, PROT_READ | PROT_WRITE) != 0)
        return false;
    if (table[index].owner == HOST_OWNER) {
        int message = ~(int)index;
        has_open_host_chunks = true;
        send(RUNNER_SOCKET, &message, sizeof message, MSG_NOSIGNAL);
        return recv(RUNNER_SOCKET, &message, sizeof message, 0) > 0 && message == CUDA_SUCCESS;
    }
    madvise(start, CHUNK_BYTES, MADV_POPULATE_WRITE);
    if (chunk_claim(&table[index])) {
        memset(start, table[index].fill, CHUNK_BYTES);
        chunk_settle(&table[index], CHUNK_IN_USE);
    }
    return true;
}

/* A host build traps with SIGILL at a misaligned access. */
static void on_fault(int signal, siginfo_t *info, void *unused)
{
    (void)unused;
    if (signal == SIGSEGV && open_chunk(info->si_addr))
        return;
    if (signal == SIGSEGV || signal == SIGBUS)
        mock_end(CUDA_ERROR_ILLEGAL_ADDRESS);
    mock_end(signal == SIGILL ? CUDA_ERROR_MISALIGNED_ADDRESS : CUDA_ERROR_LAUNCH_FAILED);
}

static void catch_faults(void)
{
    static char stack[1 << 16];
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGTERM);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        sigaction(
            faults[i],
            &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
            NULL);
        sigdelset(&blocked, faults[i]);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
}

/* ---- Kernels ---- */

static _Noreturn void give_up(const char *why)
{
    fprintf(stderr, "mock-runner: %s\n", why);
    mock_end(CUDA_ERROR_UNKNOWN);
}

/* Loads a copy of the host build, so that each module has its own variables. */
static void *load_copy(void)
{
    struct blob build = store_get(request.image, ".so");
    struct path copy = store_path(request.module, ".XXXXXX");
    int file = mkstemp(copy.text);
    if (file < 0 || !build.bytes || write(file, build.bytes, build.size) != (ssize_t)build.size)
        give_up("cannot copy a host build within " MOCK_CACHE_DIR);
    close(file);
    free(build.bytes);
    void *library = dlopen(copy.text, RTLD_NOW | RTLD_LOCAL);
    unlink(copy.text);
    if (!library)
        give_up(dlerror());
    return library;
}

static void find_kernel(void)
{
    static struct module *modules;
    struct module *module = modules;
    while (module && module->id != request.module)
        module = module->next;
    if (!module) {
        if (!(module = malloc(sizeof *module)))
            give_up("out of memory");
        *module = (struct module){modules, request.module, load_copy()};
        modules = module;
    }
    char symbol[MAX_NAME_BYTES + 16];
    snprintf(symbol, sizeof symbol, "mock_entry_%s", request.name);
    if (!(*(void **)&kernel = dlsym(module->library, symbol)))
        give_up(dlerror());
}

/* Counts down, so that no kernel can rely on the order of a loop. */
#define EACH(index, limit)                                                                         \
    for (unsigned z = (limit).z; z--;)                                                             \
        for (unsigned y = (limit).y; y--;)                                                         \
            for (unsigned x = (limit).x; x-- && ((index) = (struct triple){x, y, z}, true);)

static void run_thread(void)
{
    kernel(request.parameters);
}

static void prepare_fiber(unsigned index)
{
    static char stacks[MAX_BLOCK_THREADS][FIBER_STACK_BYTES];
    getcontext(&fibers[index]);
    fibers[index].uc_stack = (stack_t){.ss_sp = stacks[index], .ss_size = FIBER_STACK_BYTES};
    fibers[index].uc_link = &scheduler;
    makecontext(&fibers[index], run_thread, 0);
}

/* Returns whether the fiber stopped at a barrier, and so has more to do. */
static bool resume_fiber(unsigned index)
{
    at_barrier = false;
    running = &fibers[index];
    swapcontext(&scheduler, running);
    running = NULL;
    return at_barrier;
}

static void run_block_with_barriers(void)
{
    static bool alive[MAX_BLOCK_THREADS];
    unsigned left = blockDim.x * blockDim.y * blockDim.z;
    for (unsigned i = 0; i < left; i++) {
        prepare_fiber(i);
        alive[i] = true;
    }
    while (left) {
        unsigned i = 0;
        EACH(threadIdx, blockDim)
        {
            if (alive[i] && !(alive[i] = resume_fiber(i)))
                left--;
            i++;
        }
    }
}

static void run_block(void)
{
    EACH(threadIdx, blockDim)
    run_thread();
}

static void run_grid(void)
{
    gridDim = (struct triple){request.grid[0], request.grid[1], request.grid[2]};
    blockDim = (struct triple){request.block[0], request.block[1], request.block[2]};
    EACH(blockIdx, gridDim)
    (request.has_barriers ? run_block_with_barriers : run_block)();
}

/* Ends the runner when the driver is gone, even during a kernel that never ends. */
static void *watch_driver(void *unused)
{
    (void)unused;
    poll(&(struct pollfd){.fd = RUNNER_SOCKET, .events = POLLRDHUP}, 1, -1);
    _exit(0);
}

int main(int count, char **arguments)
{
    if (count != 2)
        return 2;

    /* Turn address randomization on. Without it, a pointer into the application would often be
     * valid here too. */
    int persona = personality(0xffffffff);
    if (persona > 0 && persona & ADDR_NO_RANDOMIZE &&
        personality((unsigned)(persona & ~ADDR_NO_RANDOMIZE)) >= 0)
        execv(arguments[0], arguments);

    close(STDIN_FILENO);
    closefrom(RUNNER_ARENA + 1);
    arena = mmap((void *)strtoull(arguments[1], NULL, 16), ARENA_BYTES, PROT_NONE,
                 MAP_SHARED | MAP_FIXED_NOREPLACE, RUNNER_ARENA, 0);
    table = mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, RUNNER_ARENA, ARENA_BYTES);
    pthread_t watcher;
    if (arena == MAP_FAILED || table == MAP_FAILED ||
        pthread_create(&watcher, NULL, watch_driver, NULL) != 0)
        give_up("cannot map device memory, or start a thread");
    catch_faults();

    for (uint64_t generation = 0; recv(RUNNER_SOCKET, &request, sizeof request, 0) > 0;) {
        if (has_open_host_chunks || request.generation != generation)
            mprotect(arena, ARENA_BYTES, PROT_NONE);
        generation = request.generation;
        has_open_host_chunks = false;
        find_kernel();
        run_grid();
        fflush(stdout);
        send(RUNNER_SOCKET, &(int){CUDA_SUCCESS}, sizeof(int), MSG_NOSIGNAL);
    }
    return 0;
}

#endif
