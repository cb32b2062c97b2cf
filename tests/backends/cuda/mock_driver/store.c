/* Computes cache keys, and reads and writes the cache's files. */
#ifdef MOCK_CACHE_DIR
#include "store.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* FNV-1a. */
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    hash ^= 0xcbf29ce484222325U + size;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    return hash;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text));
}

bool is_cubin(const void *image)
{
    return strncmp(image, ELFMAG, SELFMAG) == 0;
}

bool is_fatbin(const void *image)
{
    return strncmp(image, "\x50\xed\x55\xba", 4) == 0;
}

/* The driver is given no size, so it takes the size from the image's own contents. */
static size_t image_size(const char *image)
{
    if (is_cubin(image)) {
        Elf64_Ehdr header;
        memcpy(&header, image, sizeof header);
        size_t sections = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
        size_t segments = header.e_phoff + (size_t)header.e_phnum * header.e_phentsize;
        return sections > segments ? sections : segments;
    }
    if (is_fatbin(image)) {
        uint64_t body;
        memcpy(&body, image + 8, sizeof body);
        return 16 + body;
    }
    return strlen(image);
}

uint64_t image_key(const void *image)
{
    return hash_bytes(hash_text(0, MOCK_RECIPE), image, image_size(image));
}

struct path store_path(uint64_t key, const char *suffix)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%016" PRIx64 "%s", MOCK_CACHE_DIR, key, suffix);
    return path;
}

bool store_has(uint64_t key, const char *suffix)
{
    struct path path = store_path(key, suffix);
    return access(path.text, R_OK) == 0;
}

struct blob read_file(const char *path)
{
    struct blob blob = {0};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return blob;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return blob;
    blob.bytes = calloc((size_t)status.st_size + 1, 1);
    if (blob.bytes)
        blob.size = fread(blob.bytes, 1, (size_t)status.st_size, file);
    fclose(file);
    return blob;
}

struct blob store_get(uint64_t key, const char *suffix)
{
    struct path path = store_path(key, suffix);
    return read_file(path.text);
}

void store_put(uint64_t key, const char *suffix, const void *bytes, size_t size)
{
    struct path path = store_path(key, suffix), draft = store_path(key, ".XXXXXX");
    mkdir(MOCK_CACHE_DIR, 0777);
    int file = mkostemp(draft.text, O_CLOEXEC);
    if (file < 0 || write(file, bytes, size) != (ssize_t)size || close(file) != 0 ||
        rename(draft.text, path.text) != 0) {
        fprintf(stderr, "mock: cannot write %s: %s\n", path.text, strerror(errno));
        abort();
    }
}

void store_link(uint64_t from, uint64_t to, const char *suffix)
{
    struct path old = store_path(from, suffix), new = store_path(to, suffix);
    if (link(old.text, new.text) != 0 && errno != EEXIST && errno != ENOENT)
        perror(new.text);
}

bool store_build(uint64_t key, const char *const *how)
{
    if (store_has(key, ".so"))
        return true;
    size_t count = 0;
    while (how[count])
        count++;
    struct path stem = store_path(key, "");
    const char *first[] = {MOCK_HOST_BUILD, MOCK_CXX, MOCK_PTXAS, stem.text};
    char **arguments = calloc(1, sizeof first + (count + 1) * sizeof *how);
    if (!arguments)
        return false;
    memcpy(arguments, first, sizeof first);
    memcpy(arguments + sizeof first / sizeof *first, how, count * sizeof *how);

    /* Use a fixed environment. Tests change theirs to hide compilers from ferry, which must not
     * affect the mock GPU. */
    char *environment[] = {"PATH=/usr/local/bin:/usr/bin:/bin", "LC_ALL=C", NULL};
    pid_t child;
    if (posix_spawn(&child, first[0], NULL, NULL, arguments, environment) == 0)
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
    free(arguments);
    return store_has(key, ".so");
}

#endif
