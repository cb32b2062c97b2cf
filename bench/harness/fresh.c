/* A child forked at the start stays untouched, and forks again for each job. */
#include "bench/harness/fresh.h"

#include "bench/common/command.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* In shared memory. A byte on the socket hands it to the child, and an exit code hands it back. */
static struct order {
    void (*job)(void *data);
    alignas(max_align_t) char data[FRESH_DATA_MAX];
} * order;

static int line;
static pid_t server;

static unsigned char run_job(void)
{
    pid_t child = fork();
    if (child == 0) {
        order->job(order->data);
        _exit(COMMAND_OK);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status))
        return (unsigned char)command_fail(COMMAND_FAILED, "a fresh process has died or not begun");
    return (unsigned char)WEXITSTATUS(status);
}

static _Noreturn void serve(int socket)
{
    for (unsigned char code; recv(socket, &code, 1, 0) == 1;) {
        code = run_job();
        send(socket, &code, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

void fresh_start(void)
{
    int ends[2];
    order = mmap(NULL, sizeof *order, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (order == MAP_FAILED || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (server = fork()) < 0)
        exit(command_fail(COMMAND_FAILED, "cannot start a process: %m"));
    if (server == 0) {
        close(ends[0]);
        serve(ends[1]);
    }
    close(ends[1]);
    line = ends[0];
}

void fresh_stop(void)
{
    shutdown(line, SHUT_WR);
    waitpid(server, NULL, 0);
    close(line);
    munmap(order, sizeof *order);
}

void fresh_run(void (*job)(void *data), void *data, size_t bytes)
{
    if (bytes > sizeof order->data)
        exit(command_fail(COMMAND_FAILED, "no room for a job's data; raise FRESH_DATA_MAX"));
    order->job = job;
    memcpy(order->data, data, bytes);

    unsigned char code = 0;
    if (send(line, &code, 1, MSG_NOSIGNAL) != 1 || recv(line, &code, 1, 0) != 1)
        exit(command_fail(COMMAND_FAILED, "the process that starts fresh ones has died"));
    if (code != COMMAND_OK)
        exit(code);
    memcpy(data, order->data, bytes);
}
