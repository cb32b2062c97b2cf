/* Opens the input and the output without ever harming the user's files. */
#include "bench/cli/stream/ends.h"

#include "bench/common/command.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool path_leads_to(const char *path, const struct stat *file)
{
    struct stat found;
    return stat(path, &found) == 0 && same_file(&found, file);
}

/* A name such as /dev/stdout has to be understood now: soon it will lead to stderr. */
static bool writes_stdout(const struct job *job)
{
    struct stat out;
    return !job->output || (fstat(STDOUT_FILENO, &out) == 0 && path_leads_to(job->output, &out));
}

static int claim(int standard, const char *name, int *fd)
{
    *fd = fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return *fd >= 0 ? COMMAND_OK : command_fail(COMMAND_IO, "cannot use %s: %m", name);
}

int ends_claim(struct ends *ends, const struct job *job)
{
    *ends = (struct ends){.in = -1,
                          .out = -1,
                          .in_name = job->input ? job->input : "standard input",
                          .out_name = job->output ? job->output : "standard output"};
    if (!job->input && claim(STDIN_FILENO, ends->in_name, &ends->in) != COMMAND_OK)
        return COMMAND_IO;
    if (writes_stdout(job) && claim(STDOUT_FILENO, ends->out_name, &ends->out) != COMMAND_OK)
        return COMMAND_IO;

    /* Were a standard descriptor left closed, the output could take its number and get messages. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return command_fail(COMMAND_IO, "cannot open /dev/null: %m");
    if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return command_fail(COMMAND_IO, "cannot point standard output at standard error: %m");
    setlinebuf(stdout);
    return COMMAND_OK;
}

int ends_open_input(struct ends *ends, const struct job *job)
{
    if (ends->in < 0)
        ends->in = open(job->input, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat in;
    if (ends->in < 0 || fstat(ends->in, &in) != 0)
        return command_fail(COMMAND_IO, "cannot open %s: %m", ends->in_name);
    if (S_ISDIR(in.st_mode))
        return command_fail(COMMAND_IO, "cannot read %s: it is a directory", ends->in_name);

    ends->live = !S_ISREG(in.st_mode) && !S_ISBLK(in.st_mode);
    if (S_ISREG(in.st_mode))
        ends->expected = (uint64_t)MAX(in.st_size - lseek(ends->in, 0, SEEK_CUR), 0);
    return COMMAND_OK;
}

/* The name under which the job reads `out`, or NULL. It compares files, not names, and so sees
 * through links and the shell's redirections. */
static const char *also_read_as(const struct ends *ends, const struct job *job,
                                const struct stat *out)
{
    /* A terminal or a socket carries two streams, one each way. */
    if (S_ISCHR(out->st_mode) || S_ISSOCK(out->st_mode))
        return NULL;

    struct stat in;
    if (fstat(ends->in, &in) == 0 && same_file(&in, out))
        return ends->in_name;
    for (size_t i = 0; i < job->step_count; i++)
        if (path_leads_to(job->steps[i].path, out))
            return job->steps[i].path;
    for (size_t i = 0; i < job->argument_count; i++) {
        const struct argument *argument = &job->arguments[i].value;
        if (argument->kind == ARGUMENT_FILE && path_leads_to(argument->path, out))
            return argument->path;
    }
    return NULL;
}

/* A read() that ends inside a packet of a pipe discards the rest of it, and splice() does not. */
static ssize_t discard(int fd, size_t bytes)
{
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    ssize_t got = splice(fd, NULL, null, NULL, bytes, 0);
    int error = errno;
    if (null >= 0)
        close(null);
    errno = error;
    if (got >= 0 || error == EAGAIN)
        return got;
    char unwanted[64 * 1024];
    return read(fd, unwanted, MIN(bytes, sizeof unwanted));
}

/* Seeks where the file is known to be long enough. Reading finds the end of anything else. */
static int skip_input(struct ends *ends, size_t bytes)
{
    if (bytes <= ends->expected && lseek(ends->in, (off_t)bytes, SEEK_CUR) >= 0) {
        ends->expected -= bytes;
        return COMMAND_OK;
    }

    for (size_t skipped = 0; skipped < bytes;) {
        ssize_t got = discard(ends->in, bytes - skipped);
        if (got > 0)
            skipped += (size_t)got;
        else if (got == 0)
            return command_fail(COMMAND_IO, "cannot skip %zu bytes: %s ends after %zu", bytes,
                                ends->in_name, skipped);
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = ends->in, .events = POLLIN}, 1, -1);
        else
            return command_fail(COMMAND_IO, "cannot read %s: %m", ends->in_name);
    }
    return COMMAND_OK;
}

int ends_start(struct ends *ends, const struct job *job)
{
    bool by_name = ends->out < 0;
    if (by_name)
        ends->out = open(job->output, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    struct stat out;
    if (ends->out < 0 || fstat(ends->out, &out) != 0)
        return command_fail(COMMAND_IO, "cannot write %s: %m", ends->out_name);

    const char *twin = also_read_as(ends, job, &out);
    if (twin)
        return command_fail(COMMAND_USAGE,
                            "will not overwrite an input: %s is the same file as %s; write to "
                            "another file, and rename that afterwards",
                            ends->out_name, twin);

    ends->replaces = by_name && S_ISREG(out.st_mode) && out.st_size > 0;
    return job->skip > 0 ? skip_input(ends, job->skip) : COMMAND_OK;
}

/* Returns 0 if only `fd` has its file open, EAGAIN if something else has, or another errno value if
 * Linux will not tell. A write lease is granted only to the sole user of a file. */
static int check_sole_user(int fd)
{
    /* An open() during the lease signals this process. Unlike SIGIO, SIGURG is harmless. */
    if (fcntl(fd, F_SETSIG, SIGURG) != 0 || fcntl(fd, F_SETLEASE, F_WRLCK) != 0)
        return errno;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return 0;
}

/* Gives the output's name to a new, empty file with the same owner and mode, and points `out` at
 * the new file. A process that has the old file open can still read all of it. */
static bool switch_to_new_file(struct ends *ends)
{
    char path[PATH_MAX], folder[PATH_MAX], temporary[PATH_MAX + 16];
    struct stat old;
    if (fstat(ends->out, &old) != 0 || !realpath(ends->out_name, path))
        return false;
    snprintf(folder, sizeof folder, "%s", path);
    snprintf(temporary, sizeof temporary, "%s/.ferry-XXXXXX", dirname(folder));
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return false;
    bool switched = fchown(fd, old.st_uid, old.st_gid) == 0 &&
                    fchmod(fd, old.st_mode & 0777) == 0 && rename(temporary, path) == 0 &&
                    dup3(fd, ends->out, O_CLOEXEC) >= 0;
    int error = errno;
    if (!switched)
        unlink(temporary);
    close(fd);
    errno = error;
    return switched;
}

/* In `cat z | ferry stream k.c -o z`, truncating z would cut the input short. */
static bool empty_output(struct ends *ends)
{
    int other_user = ends->live ? check_sole_user(ends->out) : 0;
    if (other_user != 0 && switch_to_new_file(ends))
        return true;
    ends->is_in_use = other_user == EAGAIN;
    return !ends->is_in_use && ftruncate(ends->out, 0) == 0;
}

static bool empty_once(struct ends *ends)
{
    if (!ends->emptied)
        ends->emptied = empty_output(ends);
    return ends->emptied;
}

static ferry_status write_replacing(const void *from, size_t bytes, void *user)
{
    struct ends *ends = user;
    for (size_t done = 0; done < bytes;) {
        ssize_t count =
            empty_once(ends) ? write(ends->out, (const char *)from + done, bytes - done) : -1;
        if (count <= 0) {
            ends->write_error = count < 0 ? errno : ENOSPC;
            return FERRY_IO;
        }
        done += (size_t)count;
    }
    return FERRY_OK;
}

ferry_sink ends_sink(struct ends *ends)
{
    return ends->replaces ? ferry_to_callback(write_replacing, ends) : ferry_to_fd(ends->out);
}

int ends_report(const struct ends *ends)
{
    errno = ends->write_error;
    if (ends->is_in_use)
        return command_fail(COMMAND_IO,
                            "will not overwrite %s: another process has it open, and a new file "
                            "cannot take its place: %m; write to another file",
                            ends->out_name);
    return errno == 0 ? COMMAND_OK
                      : command_fail(COMMAND_IO, "cannot write %s: %m", ends->out_name);
}

int ends_succeed(struct ends *ends)
{
    if (ends->replaces && !empty_once(ends))
        ends->write_error = errno;
    return ends_report(ends);
}

bool ends_reader_left(const struct ends *ends)
{
    struct pollfd out = {.fd = ends->out};
    return poll(&out, 1, 0) == 1 && (out.revents & (POLLERR | POLLHUP));
}

int ends_close(struct ends *ends)
{
    if (ends->in >= 0)
        close(ends->in);
    if (ends->out >= 0 && close(ends->out) != 0)
        return command_fail(COMMAND_IO, "cannot finish writing %s: %m", ends->out_name);
    return COMMAND_OK;
}
