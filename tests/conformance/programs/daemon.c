/* Uses a device, and then becomes a daemon: it forks, closes all that it has inherited, and opens
 * files, which take the numbers that were in use before. It and a child of its own each leave a
 * line in every file for exit() to flush. It prints how many lines have arrived. */
#include <fcntl.h>
#include <ferry.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FILES = 32 };

static bool use_device(void)
{
    ferry_device *device;
    if (ferry_open(NULL, NULL, &device) == FERRY_OK && ferry_close(device) == FERRY_OK)
        return true;
    fprintf(stderr, "%s\n", ferry_error());
    return false;
}

static bool succeeds(pid_t child)
{
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static int be_daemon(int log)
{
    dup2(log, STDOUT_FILENO);
    close(STDIN_FILENO);
    closefrom(STDERR_FILENO + 1);
    FILE *files[FILES];
    for (int i = 0; i < FILES; i++)
        if (!(files[i] = fdopen(fcntl(STDOUT_FILENO, F_DUPFD, STDERR_FILENO + 1), "a")))
            return 1;

    pid_t child = fork();
    if (child != 0 && !succeeds(child))
        return 1;
    for (int i = 0; i < FILES; i++)
        fputs("\n", files[i]);
    return fcntl(STDIN_FILENO, F_GETFD) != -1; /* nothing has taken its place */
}

int main(void)
{
    int log = memfd_create("log", 0);
    if (log < 0 || !use_device())
        return 1;
    pid_t child = fork();
    if (child == 0)
        return be_daemon(log);
    if (!succeeds(child))
        return 1;
    printf("%lld of %d lines\n", (long long)lseek(log, 0, SEEK_END), 2 * FILES);
    return 0;
}
