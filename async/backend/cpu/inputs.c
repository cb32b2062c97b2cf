/* Records a build's input files, and checks later whether they have changed.
 *
 * A file is first compared by its stat() status, which costs one system call. If the status
 * differs, as after a checkout, or is too recent to trust, a hash of the contents is compared. */
#include "async/backend/cpu/inputs.h"

#include "async/compile/disk_cache.h"
#include "async/os/system.h"
#include "pool/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A larger file, such as the compiler itself, is compared only by its status. */
#define MOST_HASHED (16 * MIB)

/* Some file systems round times to this, so a second change may leave the status as it was. */
#define COARSEST_TIME (2 * SECOND)

/* A path's status. All zeros if the path does not exist. Only `type` is set for anything but a
 * regular file. */
struct state {
    uint64_t type, size, device, inode, modified, changed;
};

/* One input. In the list, each record is followed by its path and a NUL. */
struct record {
    struct state state;
    struct cache_key contents; /* if `is_hashed` */
    uint32_t path_bytes;
    uint16_t is_hashed, is_recent;
};

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return nanoseconds(now);
}

static struct state state_of(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return (struct state){0};
    if (!S_ISREG(file.st_mode))
        return (struct state){.type = file.st_mode & S_IFMT};
    return (struct state){S_IFREG,     (uint64_t)file.st_size,    file.st_dev,
                          file.st_ino, nanoseconds(file.st_mtim), nanoseconds(file.st_ctim)};
}

static bool hash_file(const char *path, struct cache_key *hash)
{
    char block[16 * KIB];
    ssize_t count = -1;
    *hash = (struct cache_key){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    while (fd >= 0 && (count = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) > 0)
        cache_key_add(hash, block, (size_t)count);
    fd_close(&fd);
    return count == 0;
}

/* Removes the first record from `rest`, and returns its path. Returns NULL at the end. */
static const char *take_record(struct blob *rest, struct record *record)
{
    if (rest->size == 0)
        return NULL;
    memcpy(record, rest->bytes, sizeof *record);
    const char *path = rest->bytes + sizeof *record;
    rest->bytes += sizeof *record + record->path_bytes;
    rest->size -= sizeof *record + record->path_bytes;
    return path;
}

void inputs_begin(struct inputs *inputs)
{
    *inputs = (struct inputs){.start = read_clock(CLOCK_REALTIME)};
    /* Linux stamps files by the coarse clock, which is up to 10 ms behind. Wait for that clock to
     * pass `start`, so that any later change has a later stamp. */
    for (int naps = 0; naps < 20 && read_clock(CLOCK_REALTIME_COARSE) <= inputs->start; naps++)
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
}

static void add_record(struct inputs *inputs, const char *path, struct state state)
{
    struct record record;
    struct blob rest = inputs_records(inputs);
    for (const char *known; (known = take_record(&rest, &record));)
        if (strcmp(known, path) == 0)
            return;

    record = (struct record){state, .path_bytes = (uint32_t)strlen(path) + 1};
    if (state.type == S_IFREG) {
        record.is_recent = state.changed + COARSEST_TIME >= read_clock(CLOCK_REALTIME);
        record.is_hashed =
            (record.is_recent || state.size <= MOST_HASHED) && hash_file(path, &record.contents);
        inputs->incomplete |= inputs->start > 0 && state_of(path).changed > inputs->start;
    } else if (state.type != 0 && state.type != S_IFDIR) { /* a pipe, say */
        inputs->incomplete = true;
    }
    if (!VECTOR_RESERVE(&inputs->records, sizeof record + record.path_bytes)) {
        inputs->incomplete = true;
        return;
    }
    char *end = inputs->records.items + inputs->records.count;
    memcpy(end, &record, sizeof record);
    memcpy(end + sizeof record, path, record.path_bytes);
    inputs->records.count += sizeof record + record.path_bytes;
}

/* Records a missing path. If a folder above it is missing too, records only the outermost such
 * folder. */
static void add_missing(struct inputs *inputs, const char *path)
{
    char missing[PATH_MAX];
    if (!memccpy(missing, path, '\0', sizeof missing))
        return; /* no file can have that path */
    for (char *slash; (slash = strrchr(missing, '/')) && slash > missing;) {
        *slash = '\0';
        if (state_of(missing).type != 0) {
            *slash = '/';
            break;
        }
    }
    add_record(inputs, missing, (struct state){0});
}

bool inputs_add(struct inputs *inputs, const char *path)
{
    struct state state = state_of(path);
    if (state.type == 0)
        add_missing(inputs, path);
    else
        add_record(inputs, path, state);
    return state.type == S_IFREG;
}

static bool is_unchanged(const struct record *record, const char *path)
{
    struct state now = state_of(path);
    if (!record->is_recent && memcmp(&now, &record->state, sizeof now) == 0)
        return true;
    struct cache_key contents;
    return record->is_hashed && now.type == S_IFREG && now.size == record->state.size &&
           hash_file(path, &contents) && cache_keys_equal(contents, record->contents);
}

bool inputs_are_unchanged(struct blob records)
{
    struct record record;
    for (const char *path; (path = take_record(&records, &record));)
        if (!is_unchanged(&record, path))
            return false;
    return true;
}
