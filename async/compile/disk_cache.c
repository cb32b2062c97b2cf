/* Stores each cache entry in its own file, followed by a hash of its key and its bytes. A file is
 * renamed into place once it is complete. The hash is checked on every read, because loading a
 * truncated module would raise SIGBUS. */
#include "async/compile/disk_cache.h"

#include "async/os/install_dir.h"
#include "async/os/system.h"
#include "pool/base/clock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define MAX_ENTRY (1024 * MIB)

void cache_key_add(struct cache_key *key, const void *bytes, size_t size)
{
    XXH128_hash_t part = XXH3_128bits(bytes, size);
    uint64_t both[] = {key->high, key->low, part.high64, part.low64};
    XXH128_hash_t whole = XXH3_128bits(both, sizeof both);
    *key = (struct cache_key){whole.high64, whole.low64};
}

static bool find_folder(struct path *path)
{
    static const char *const variables[][2] = {
        {"FERRY_CACHE", ""}, {"XDG_CACHE_HOME", "/ferry"}, {"HOME", "/.cache/ferry"}};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *base = secure_getenv(variables[i][0]);
        if (!base || !*base)
            continue;
        /* Expand "~". Nobody wants a folder of that name, and removing one is dangerous. */
        bool at_home = base[0] == '~' && (base[1] == '/' || base[1] == '\0');
        const char *home = at_home ? secure_getenv("HOME") : "";
        return home && snprintf(path->text, sizeof path->text, "%s%s%s", home, base + at_home,
                                variables[i][1]) < PATH_MAX;
    }
    return false;
}

/* Creates and opens the cache folder, or returns -1. Code is run from the folder, so it is used
 * only if no other user can write to it. */
static int open_folder(void)
{
    struct path path;
    if (!find_folder(&path))
        return -1;
    for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path.text, S_IRWXU);
    }
    mkdir(path.text, S_IRWXU);

    struct stat folder;
    int fd = open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && (fstat(fd, &folder) != 0 || folder.st_uid != geteuid() ||
                    (folder.st_mode & (S_IWGRP | S_IWOTH))))
        fd_close(&fd);
    return fd;
}

struct name {
    char text[80];
};

static struct name entry_name(struct cache_key key)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64 ".kernel", key.high, key.low);
    return name;
}

bool cache_load(struct cache_key key, struct blob *entry)
{
    *entry = (struct blob){0};
    int folder = open_folder();
    bool found = folder >= 0 && blob_read_file(folder, entry_name(key).text, MAX_ENTRY, entry) &&
                 entry->size > sizeof key;
    fd_close(&folder);
    if (found) {
        entry->size -= sizeof key;
        cache_key_add(&key, entry->bytes, entry->size);
        if (memcmp(&key, entry->bytes + entry->size, sizeof key) == 0)
            return true;
    }
    free(entry->bytes);
    *entry = (struct blob){0};
    return false;
}

void cache_store(struct cache_key key, struct blob entry)
{
    int folder = open_folder();
    if (folder < 0)
        return;
    struct name name = entry_name(key), partial;
    /* The thread ID alone is not unique, because containers may share the folder. */
    snprintf(partial.text, sizeof partial.text, "%.32s.%d.%" PRIx64 ".partial", name.text, gettid(),
             clock_now());
    cache_key_add(&key, entry.bytes, entry.size);

    int fd = fd_above_stdio(
        openat(folder, partial.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (fd < 0 || !blob_write(fd, entry) ||
        !blob_write(fd, (struct blob){(char *)&key, sizeof key}) ||
        renameat(folder, partial.text, folder, name.text) != 0)
        unlinkat(folder, partial.text, 0);
    fd_close(&fd);
    fd_close(&folder);
}
