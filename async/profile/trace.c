/* Writing the trace that FERRY_TRACE asks for. Events gather in memory, and each batch is written
 * over the closing bracket of the one before. So the file is complete JSON at any time, even if the
 * program never closes its devices. */
#include "async/profile/trace.h"

#include "async/os/system.h"
#include "pool/base/clock.h"
#include "pool/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BATCH (64 * KIB)
#define ENDING "\n]\n"

/* The format counts in microseconds. Printing two integers avoids the locale's decimal comma. */
#define TIME "%" PRIu64 ".%03" PRIu64
#define SPLIT(nanoseconds) (nanoseconds) / MICROSECOND, (nanoseconds) % MICROSECOND

struct trace {
    SLIST_ENTRY(trace) link;
    size_t users;
    int fd, error;
    off_t length; /* bytes in the file, without ENDING */
    bool has_events;
    FILE *batch;
    char *text;
    size_t text_bytes;
    char path[];
};

/* Protects all traces. No other lock of the library is taken while it is held. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Never freed, so that a device that is opened later appends to the same file. */
static SLIST_HEAD(, trace) traces;

static void write_batch(struct trace *trace)
{
    fputs(ENDING, trace->batch);
    if (fflush(trace->batch) != 0 || ferror(trace->batch))
        trace->error = ENOMEM;
    if (trace->error == 0 && !fd_write(trace->fd, trace->text, trace->text_bytes, trace->length))
        trace->error = errno;
    trace->length += (off_t)(trace->text_bytes - strlen(ENDING));
    rewind(trace->batch);
}

static ferry_status check_written(const struct trace *trace)
{
    errno = trace->error;
    return errno == 0 ? FERRY_OK
                      : fail(FERRY_IO, "cannot write %s (from FERRY_TRACE): %m", trace->path);
}

static void close_file(struct trace *trace)
{
    if (trace->batch)
        fclose(trace->batch);
    free(trace->text);
    fd_close(&trace->fd);
}

/* Opens the file. It appends if the file still has the size at which this process left it, and
 * otherwise starts it anew. */
static ferry_status open_file(struct trace *trace)
{
    struct stat file;
    trace->text = NULL;
    trace->batch = open_memstream(&trace->text, &trace->text_bytes);
    trace->fd =
        fd_above_stdio(open(trace->path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666));
    if (!trace->batch || trace->fd < 0 || fstat(trace->fd, &file) != 0) {
        trace->error = trace->batch ? errno : ENOMEM;
    } else {
        if (trace->error != 0 || trace->length == 0 ||
            file.st_size != trace->length + (off_t)strlen(ENDING)) {
            trace->error = S_ISREG(file.st_mode) && ftruncate(trace->fd, 0) != 0 ? errno : 0;
            trace->length = 0;
            trace->has_events = false;
            fputs("[", trace->batch);
        }
        write_batch(trace);
    }
    ferry_status status = check_written(trace);
    if (status != FERRY_OK)
        close_file(trace);
    return status;
}

ferry_status trace_open(const char *path, struct trace **result)
{
    pthread_mutex_lock(&lock);
    struct trace *trace;
    SLIST_FOREACH(trace, &traces, link)
        if (strcmp(trace->path, path) == 0)
            break;
    if (!trace && (trace = calloc(1, sizeof *trace + strlen(path) + 1))) {
        memcpy(trace->path, path, strlen(path) + 1);
        SLIST_INSERT_HEAD(&traces, trace, link);
    }
    ferry_status status = !trace ? fail_heap() : trace->users == 0 ? open_file(trace) : FERRY_OK;
    if (status == FERRY_OK) {
        trace->users++;
        *result = trace;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

ferry_status trace_close(struct trace *trace)
{
    pthread_mutex_lock(&lock);
    write_batch(trace);
    ferry_status status = check_written(trace);
    if (--trace->users == 0)
        close_file(trace);
    pthread_mutex_unlock(&lock);
    return status;
}

__attribute__((format(printf, 4, 5))) static void
add_event(struct trace *trace, char phase, unsigned device, const char *format, ...)
{
    pthread_mutex_lock(&lock);
    fprintf(trace->batch, "%s\n{\"ph\":\"%c\",\"pid\":%u,", trace->has_events ? "," : "", phase,
            device);
    trace->has_events = true;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(trace->batch, format, arguments);
    va_end(arguments);
    if (ftell(trace->batch) >= (long)BATCH)
        write_batch(trace);
    pthread_mutex_unlock(&lock);
}

void trace_name(struct trace *trace, unsigned device, unsigned queue, const struct label *name)
{
    add_event(trace, 'M', device, "\"tid\":%u,\"name\":\"%s_name\",\"args\":{\"name\":%s}}", queue,
              queue == 0 ? "process" : "thread", name->quoted);
}

void trace_command(struct trace *trace, unsigned device, unsigned queue, const struct label *name,
                   uint64_t start, uint64_t end, size_t bytes)
{
    add_event(trace, 'X', device,
              "\"tid\":%u,\"name\":%s,\"ts\":" TIME ",\"dur\":" TIME ",\"args\":{\"bytes\":%zu}}",
              queue, name->quoted, SPLIT(start), SPLIT(end - start), bytes);
}

void trace_pool(struct trace *trace, unsigned device, const struct label *name, size_t in_use,
                size_t reserved)
{
    uint64_t now = clock_now();
    add_event(trace, 'C', device,
              "\"name\":%s,\"ts\":" TIME ",\"args\":{\"in_use\":%zu,\"reserved\":%zu}}",
              name->quoted, SPLIT(now), in_use, reserved);
}
