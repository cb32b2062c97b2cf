/* Starts dd on two descriptors, and reads or writes whole ranges. */
#include "bench/harness/dd.h"

#include "bench/common/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t dd_start(const char *block, int in, int out)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);

    pid_t dd;
    char *argv[] = {"dd", (char *)block, "status=none", NULL};
    int error = posix_spawnp(&dd, argv[0], &actions, NULL, argv, environ);
    if (error != 0)
        exit(command_fail(COMMAND_FAILED, "cannot start dd: %s", strerror(error)));
    posix_spawn_file_actions_destroy(&actions);
    return dd;
}

void dd_finish(pid_t dd)
{
    int status;
    if (waitpid(dd, &status, 0) != dd || status != 0)
        exit(command_fail(COMMAND_FAILED, "dd has failed"));
}

void must_pipe(int ends[2])
{
    if (pipe2(ends, O_CLOEXEC) != 0)
        exit(command_fail(COMMAND_IO, "cannot create a pipe: %m"));
}

void read_all(int fd, void *to, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t moved = read(fd, (char *)to + done, bytes - done);
        if (moved < 0)
            exit(command_fail(COMMAND_IO, "cannot read the output: %m"));
        if (moved == 0)
            exit(command_fail(COMMAND_FAILED, "wrong output: %zu bytes, not %zu", done, bytes));
        done += (size_t)moved;
    }
}

void write_all(int fd, const void *from, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t moved = write(fd, (const char *)from + done, bytes - done);
        if (moved < 0)
            exit(command_fail(COMMAND_IO, "cannot write the input: %m"));
        done += (size_t)moved;
    }
}
