/* Opens the stream's input and output, and protects the user's files from being lost. */
#include "bench/cli/stream/endpoints.h"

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

/* Whether the output is standard output, perhaps under a name such as /dev/stdout. Call it before
 * descriptor 1 is redirected to stderr. */
static bool writes_stdout(const struct config *config)
{
    struct stat out;
    return !config->output ||
           (fstat(STDOUT_FILENO, &out) == 0 && path_leads_to(config->output, &out));
}

static int claim(int standard, const char *name, int *fd)
{
    *fd = fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return *fd >= 0 ? COMMAND_OK : command_fail(COMMAND_IO, "cannot use %s: %m", name);
}

int endpoints_claim(struct endpoints *endpoints, const struct config *config)
{
    *endpoints =
        (struct endpoints){.in = -1,
                           .out = -1,
                           .in_name = config->input ? config->input : "standard input",
                           .out_name = config->output ? config->output : "standard output"};
    if (!config->input && claim(STDIN_FILENO, endpoints->in_name, &endpoints->in) != COMMAND_OK)
        return COMMAND_IO;
    if (writes_stdout(config) &&
        claim(STDOUT_FILENO, endpoints->out_name, &endpoints->out) != COMMAND_OK)
        return COMMAND_IO;

    /* If a standard descriptor stayed closed, the output could get its number and receive
     * messages. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return command_fail(COMMAND_IO, "cannot open /dev/null: %m");
    if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return command_fail(COMMAND_IO, "cannot point standard output at standard error: %m");
    setlinebuf(stdout);
    return COMMAND_OK;
}

int endpoints_open_input(struct endpoints *endpoints, const struct config *config)
{
    if (endpoints->in < 0)
        endpoints->in = open(config->input, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat in;
    if (endpoints->in < 0 || fstat(endpoints->in, &in) != 0)
        return command_fail(COMMAND_IO, "cannot open %s: %m", endpoints->in_name);
    if (S_ISDIR(in.st_mode))
        return command_fail(COMMAND_IO, "cannot read %s: it is a directory", endpoints->in_name);

    endpoints->live = !S_ISREG(in.st_mode) && !S_ISBLK(in.st_mode);
    if (S_ISREG(in.st_mode))
        endpoints->expected = (uint64_t)MAX(in.st_size - lseek(endpoints->in, 0, SEEK_CUR), 0);
    return COMMAND_OK;
}

/* If the command also reads the file `out`, returns the name under which it does; otherwise NULL.
 * It compares files, not names, and so sees through links and the shell's redirections. */
static const char *also_read_as(const struct endpoints *endpoints, const struct config *config,
                                const struct stat *out)
{
    /* A terminal or a socket carries two streams, one each way. */
    if (S_ISCHR(out->st_mode) || S_ISSOCK(out->st_mode))
        return NULL;

    struct stat in;
    if (fstat(endpoints->in, &in) == 0 && same_file(&in, out))
        return endpoints->in_name;
    for (size_t i = 0; i < config->kernel_count; i++)
        if (path_leads_to(config->specs[i].path, out))
            return config->specs[i].path;
    for (size_t i = 0; i < config->argument_count; i++) {
        const struct argument *argument = &config->arguments[i].value;
        if (argument->kind == ARGUMENT_FILE && path_leads_to(argument->path, out))
            return argument->path;
    }
    return NULL;
}

/* Discards up to `bytes` of input. It tries splice() first, because a read() that ends inside a
 * packet of a pipe drops the rest of the packet. */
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

/* Seeks if the file is known to be long enough. Otherwise reads, to find where the input ends. */
static int skip_input(struct endpoints *endpoints, size_t bytes)
{
    if (bytes <= endpoints->expected && lseek(endpoints->in, (off_t)bytes, SEEK_CUR) >= 0) {
        endpoints->expected -= bytes;
        return COMMAND_OK;
    }

    for (size_t skipped = 0; skipped < bytes;) {
        ssize_t got = discard(endpoints->in, bytes - skipped);
        if (got > 0)
            skipped += (size_t)got;
        else if (got == 0)
            return command_fail(COMMAND_IO, "cannot skip %zu bytes: %s ends after %zu", bytes,
                                endpoints->in_name, skipped);
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = endpoints->in, .events = POLLIN}, 1, -1);
        else
            return command_fail(COMMAND_IO, "cannot read %s: %m", endpoints->in_name);
    }
    return COMMAND_OK;
}

int endpoints_start(struct endpoints *endpoints, const struct config *config)
{
    bool by_name = endpoints->out < 0;
    if (by_name)
        endpoints->out = open(config->output, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    struct stat out;
    if (endpoints->out < 0 || fstat(endpoints->out, &out) != 0)
        return command_fail(COMMAND_IO, "cannot write %s: %m", endpoints->out_name);

    const char *input_name = also_read_as(endpoints, config, &out);
    if (input_name)
        return command_fail(COMMAND_USAGE,
                            "will not overwrite an input: %s is the same file as %s; write to "
                            "another file, and rename that afterwards",
                            endpoints->out_name, input_name);

    endpoints->replaces = by_name && S_ISREG(out.st_mode) && out.st_size > 0;
    return config->skip > 0 ? skip_input(endpoints, config->skip) : COMMAND_OK;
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
static bool switch_to_new_file(struct endpoints *endpoints)
{
    char path[PATH_MAX], folder[PATH_MAX], temporary[PATH_MAX + 16];
    struct stat old;
    if (fstat(endpoints->out, &old) != 0 || !realpath(endpoints->out_name, path))
        return false;
    snprintf(folder, sizeof folder, "%s", path);
    snprintf(temporary, sizeof temporary, "%s/.ferry-XXXXXX", dirname(folder));
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return false;
    bool switched = fchown(fd, old.st_uid, old.st_gid) == 0 &&
                    fchmod(fd, old.st_mode & 0777) == 0 && rename(temporary, path) == 0 &&
                    dup3(fd, endpoints->out, O_CLOEXEC) >= 0;
    int error = errno;
    if (!switched)
        unlink(temporary);
    close(fd);
    errno = error;
    return switched;
}

/* In `cat z | ferry stream k.c -o z`, truncating z would cut the input short. */
static bool empty_output(struct endpoints *endpoints)
{
    int other_user = endpoints->live ? check_sole_user(endpoints->out) : 0;
    if (other_user != 0 && switch_to_new_file(endpoints))
        return true;
    endpoints->is_in_use = other_user == EAGAIN;
    return !endpoints->is_in_use && ftruncate(endpoints->out, 0) == 0;
}

static bool empty_once(struct endpoints *endpoints)
{
    if (!endpoints->emptied)
        endpoints->emptied = empty_output(endpoints);
    return endpoints->emptied;
}

static ferry_status write_replacing(const void *from, size_t bytes, void *user)
{
    struct endpoints *endpoints = user;
    for (size_t done = 0; done < bytes;) {
        ssize_t count = empty_once(endpoints)
                            ? write(endpoints->out, (const char *)from + done, bytes - done)
                            : -1;
        if (count <= 0) {
            endpoints->write_error = count < 0 ? errno : ENOSPC;
            return FERRY_IO;
        }
        done += (size_t)count;
    }
    return FERRY_OK;
}

ferry_sink endpoints_sink(struct endpoints *endpoints)
{
    return endpoints->replaces ? ferry_to_callback(write_replacing, endpoints)
                               : ferry_to_fd(endpoints->out);
}

int endpoints_report(const struct endpoints *endpoints)
{
    errno = endpoints->write_error;
    if (endpoints->is_in_use)
        return command_fail(COMMAND_IO,
                            "will not overwrite %s: another process has it open, and a new file "
                            "cannot take its place: %m; write to another file",
                            endpoints->out_name);
    return errno == 0 ? COMMAND_OK
                      : command_fail(COMMAND_IO, "cannot write %s: %m", endpoints->out_name);
}

int endpoints_succeed(struct endpoints *endpoints)
{
    if (endpoints->replaces && !empty_once(endpoints))
        endpoints->write_error = errno;
    return endpoints_report(endpoints);
}

bool endpoints_reader_left(const struct endpoints *endpoints)
{
    struct pollfd out = {.fd = endpoints->out};
    return poll(&out, 1, 0) == 1 && (out.revents & (POLLERR | POLLHUP));
}

int endpoints_close(struct endpoints *endpoints)
{
    if (endpoints->in >= 0)
        close(endpoints->in);
    if (endpoints->out >= 0 && close(endpoints->out) != 0)
        return command_fail(COMMAND_IO, "cannot finish writing %s: %m", endpoints->out_name);
    return COMMAND_OK;
}
