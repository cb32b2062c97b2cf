/* Reading and writing whole files. */
#include "async/os/file.h"

#include "async/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

bool blob_read(int fd, size_t most, struct blob *blob)
{
    *blob = (struct blob){0};
    for (size_t capacity = 0; blob->size <= most;) {
        /* Keep a page of room: a pipe in packet mode discards the part of a packet that does not
         * fit, and a packet is up to a page long. */
        if (capacity - blob->size < (size_t)getpagesize()) {
            capacity = max_size(2 * capacity, 64 * KIB);
            char *larger = realloc(blob->bytes, capacity + 1);
            if (!larger)
                return false;
            blob->bytes = larger;
        }
        ssize_t count =
            TEMP_FAILURE_RETRY(read(fd, blob->bytes + blob->size, capacity - blob->size));
        if (count <= 0) {
            blob->bytes[blob->size] = '\0';
            return count == 0;
        }
        blob->size += (size_t)count;
    }
    errno = EFBIG;
    return false;
}

bool blob_read_file(int folder, const char *path, size_t most, struct blob *blob)
{
    *blob = (struct blob){0};
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    bool done = fd >= 0 && blob_read(fd, most, blob);
    fd_close(&fd);
    return done;
}

bool blob_write(int fd, struct blob blob)
{
    struct rlimit limit; /* exceeding it would raise SIGXFSZ in the caller's thread */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
        (size_t)lseek(fd, 0, SEEK_CUR) + blob.size > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    for (size_t done = 0; done < blob.size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, blob.bytes + done, blob.size - done));
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

int blob_as_fd(const char *name, struct blob blob)
{
    int fd = fd_above_stdio(memfd_create(name, MFD_CLOEXEC));
    if (fd >= 0 && (!blob_write(fd, blob) || lseek(fd, 0, SEEK_SET) != 0))
        fd_close(&fd);
    return fd;
}
