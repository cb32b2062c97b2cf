/* The worker program. Its main thread is runner 0, which runs kernels. A second thread serves the
 * control socket, so that memory can be added and kernels loaded while a kernel runs. */
#include "async/backend/cpu/dl_module.h"
#include "async/backend/cpu/ring.h"
#include "async/backend/process/protocol.h"
#include "async/os/pages.h"
#include "async/os/system.h"
#include "pool/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct ring *ring;
static pthread_key_t alive; /* set on each thread that runs kernels */

static bool is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL;
}

/* A job manager signals all processes of a job, and the application decides how to react. So the
 * worker ignores signals from other processes, and dies only of one that a kernel has caused. This
 * is a handler and not SIG_IGN, which the programs that a kernel starts would inherit. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    bool was_sent = info->si_code == SI_USER || info->si_code == SI_QUEUE;
    if (was_sent && info->si_pid != getpid())
        return;
    if (is_fault(number)) {
        ring->runner.fault_signal = number;
        ring->runner.fault_address = info->si_code > 0 ? (uintptr_t)info->si_addr : 0;
    }
    signal(number, SIG_DFL);
    raise(number); /* fatal now, and delivered on return */
}

/* A signal that already has a handler, such as a preloaded profiler's, is left alone. */
static bool has_handler(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL;
}

static void set_up_signals(void)
{
    struct sigaction handler = {.sa_sigaction = on_signal,
                                .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    for (int number = 1; number <= SIGRTMAX; number++) {
        switch (number) {
        case SIGKILL: /* these cannot be caught */
        case SIGSTOP:
        case SIGCHLD: /* these do no harm */
        case SIGCONT:
        case SIGURG:
        case SIGWINCH:
            break;
        case SIGINT: /* a terminal sends these to the whole group, and names no sender */
        case SIGIO:
        case SIGQUIT:
        case SIGHUP:
        case SIGTSTP:
        case SIGTTIN:
        case SIGTTOU:
        case SIGPIPE: /* a kernel's printf() may have lost its reader */
            signal(number, SIG_IGN);
            break;
        default:
            if (is_fault(number) || !has_handler(number))
                sigaction(number, &handler, NULL);
        }
    }

    /* With the handlers in place, it is safe to join the application's process group. A SIGSTOP or
     * SIGKILL for that group should reach the worker too. */
    setpgid(0, getpgid(getppid()));
}

/* If a kernel's child kept these sockets open, the library would not see the worker close them. */
static void in_forked_child(void)
{
    close(CONTROL_FD);
    close(DOORBELL_FD);
}

static ferry_status handle_hello(const struct request *hello)
{
    if (hello->opcode != REQ_HELLO || hello->operand != PROTOCOL_VERSION)
        return fail(FERRY_UNAVAILABLE, "the worker is of another version of ferry; install again");
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || (uint64_t)getppid() != hello->bytes)
        return fail(FERRY_UNAVAILABLE, "the worker cannot tie itself to its parent");

    char *memory;
    ferry_status status = pages_map(RING_FD, sizeof *ring, &memory);
    if (status != FERRY_OK || (status = pages_warm(memory, sizeof *ring)) != FERRY_OK)
        return status;
    ring = (struct ring *)memory;
    mprotect(&ring->host, sizeof ring->host, PROT_READ);
    close(RING_FD);
    fcntl(CONTROL_FD, F_SETFD, FD_CLOEXEC);
    fcntl(DOORBELL_FD, F_SETFD, FD_CLOEXEC);
    return pthread_atfork(NULL, NULL, in_forked_child) == 0 ? FERRY_OK : fail_heap();
}

/* Serves REQ_READ and REQ_WRITE. Returns 0 or an errno value. Linux does the copy, so a wild
 * address gives an error, not a crash. syscall() bypasses a sanitizer's wrapper, which cannot see
 * how the copy is ordered with kernels. */
static int copy_with_file(const struct request *request, int fd)
{
    if (fd < 0)
        return EMFILE;
    long count = syscall(request->opcode == REQ_READ ? SYS_pwrite64 : SYS_pread64, fd,
                         request->operand, request->bytes, 0L);
    return count < 0 ? errno : (uint64_t)count < request->bytes ? EFAULT : 0;
}

static ferry_status serve(const struct request *request, int fd, uint64_t *value)
{
    ferry_status status;
    char *address = (char *)request->operand;
    switch (request->opcode) {
    case REQ_MAP:
        status = fd >= 0 ? pages_map_part(fd, request->offset, request->bytes, address, &address)
                         : fail(FERRY_NO_MEMORY, "the worker has too many open files");
        *value = (uintptr_t)address;
        fd_close(&fd);
        return status;
    case REQ_READ:
    case REQ_WRITE:
        *value = (uint64_t)copy_with_file(request, fd);
        fd_close(&fd);
        return FERRY_OK;
    case REQ_WARM:
        return pages_warm(address, request->bytes);
    case REQ_UNMAP:
        munmap(address, request->bytes);
        return FERRY_OK;
    case REQ_OPEN:
        if (!*request->text && fd < 0)
            return fail(FERRY_NO_MEMORY, "the worker has too many open files");
        status = module_open(*request->text ? request->text : NULL, &fd, value);
        if (status != FERRY_OK)
            fd_close(&fd);
        return status;
    case REQ_FIND:
        return module_find(request->operand, request->text, value);
    case REQ_CLOSE:
        /* Pairs with the store of `finished` after each kernel, so that destructors see its
         * writes. */
        (void)atomic_load(&ring->runner.finished);
        module_close(request->operand);
        return FERRY_OK;
    default:
        return fail(FERRY_INVALID, "the worker does not know that request");
    }
}

static bool answer(ferry_status status, uint64_t value)
{
    struct reply reply = {.status = status, .value = value};
    if (status != FERRY_OK)
        snprintf(reply.error, sizeof reply.error, "%s", ferry_error());
    return message_send(CONTROL_FD, &reply, sizeof reply, -1);
}

static void *serve_all(void *unused)
{
    struct request request;
    int fd;
    while (message_receive(CONTROL_FD, &request, sizeof request, &fd)) {
        uint64_t value = 0;
        ferry_status status = serve(&request, fd, &value);
        atomic_fetch_add_explicit(&ring->runner.requests, 1, memory_order_release);
        if (request.opcode != REQ_UNMAP)
            answer(status, value);
    }
    /* Pairs with the store of `finished` after each kernel, so that exit handlers see its
     * writes. */
    (void)atomic_load(&ring->runner.finished);
    exit(EXIT_SUCCESS); /* the device has closed; exit() flushes the kernels' files */
    return unused;
}

/* Ends the worker if a kernel calls pthread_exit(). Otherwise the control thread would keep alive a
 * worker that can run no more kernels. AddressSanitizer would mistake this frame for an overrun of
 * the frames that the thread has abandoned. */
__attribute__((no_sanitize_address)) static void on_thread_exit(void *unused)
{
    (void)unused;
    exit(EXIT_FAILURE);
}

static void enter_thread(void)
{
    /* on_signal() needs its own stack, because a kernel may overflow the thread's stack. */
    static _Thread_local char stack[64 * KIB];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    if (pthread_setspecific(alive, ring) != 0)
        exit(EXIT_FAILURE);
}

int main(void)
{
    struct request hello;
    errno = 0;
    if (!message_receive(CONTROL_FD, &hello, sizeof hello, NULL)) {
        if (errno == EBADF || errno == ENOTSOCK) /* otherwise its parent has gone already */
            fputs("This program is started by the ferry library, and does nothing alone.\n",
                  stderr);
        return EXIT_FAILURE;
    }
    /* Without this, a Fortran kernel's output would stay buffered, and be lost if the worker is
     * killed. */
    setenv("GFORTRAN_UNBUFFERED_PRECONNECTED", "y", 0);
    pthread_t control;
    ferry_status status = handle_hello(&hello);
    if (status == FERRY_OK && thread_start(&control, "ferry-control", serve_all, NULL) != 0)
        status = fail(FERRY_NO_MEMORY, "the worker cannot start a thread");
    if (status == FERRY_OK)
        set_up_signals();
    if (!answer(status, 0) || status != FERRY_OK)
        return EXIT_FAILURE;
    if (pthread_key_create(&alive, on_thread_exit) != 0)
        return EXIT_FAILURE;
    runner_main(ring, DOORBELL_FD, &(struct runner_hooks){.enter = enter_thread});
    return EXIT_SUCCESS;
}
