/* Plays a shell with a terminal. Its background job copies that terminal through a pipeline. Once
 * the job has stopped, it is brought to the foreground and is typed a line, which it prints. */
#include <fcntl.h>
#include <ferry.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static ferry_status stage_nothing(ferry_chunk *chunk, void *unused)
{
    (void)chunk, (void)unused;
    return FERRY_OK;
}

static int be_job(int terminal)
{
    ferry_device *device;
    ferry_pipeline *pipeline;
    ferry_pipeline_options options = {.struct_size = sizeof options, .stage = stage_nothing};
    ferry_signal done;
    signal(SIGTTIN, SIG_DFL);
    if (setpgid(0, 0) || ferry_open(NULL, NULL, &device) ||
        ferry_pipeline_create(&device, 1, &options, &pipeline) ||
        ferry_pipeline_run(pipeline, ferry_from_fd(terminal), ferry_to_fd(STDOUT_FILENO), &done) ||
        ferry_wait(done, FERRY_FOREVER) || ferry_close(device)) {
        fprintf(stderr, "%s\n", ferry_error());
        return 1;
    }
    return 0;
}

int main(void)
{
    int keyboard = posix_openpt(O_RDWR | O_NOCTTY);
    if (keyboard < 0 || unlockpt(keyboard) != 0 || setsid() < 0)
        return 1;
    int terminal = open(ptsname(keyboard), O_RDWR); /* it becomes this session's */
    static const char line[] = "typed\n\004";       /* and Ctrl-D */
    if (terminal < 0 || write(keyboard, line, sizeof line - 1) < 0)
        return 1;
    pid_t job = fork();
    if (job == 0)
        return be_job(terminal);

    int status;
    if (job < 0 || waitpid(job, &status, WUNTRACED) != job || !WIFSTOPPED(status) ||
        WSTOPSIG(status) != SIGTTIN || tcsetpgrp(terminal, job) != 0 || kill(-job, SIGCONT) != 0)
        return 1;
    signal(SIGHUP, SIG_IGN); /* for when the terminal closes */
    return waitpid(job, &status, 0) != job || status != 0;
}
