/* The cache in the build tree. A file is named by a key and a suffix, and appears whole:
 *
 *     IMAGE.ptx, IMAGE.so      the PTX and the host build behind a PTX, CUBIN or fatbin image
 *     IMAGE.txt                or what the host's compiler had against it
 *     IMAGE.invalid            or ptxas
 *     PROGRAM.log, .out, .bin  NVRTC's log, PTX and CUBIN for a source, its headers and options
 */
#ifndef MOCK_STORE_H
#define MOCK_STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A NUL follows the bytes. `bytes` is from malloc(), or NULL if there was nothing to read. */
struct blob {
    char *bytes;
    size_t size;
};

struct path {
    char text[4096];
};

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t hash_text(uint64_t hash, const char *text);

bool is_cubin(const void *image);
bool is_fatbin(const void *image);

/* The key also depends on how the mock driver makes host builds. */
uint64_t image_key(const void *image);

struct path store_path(uint64_t key, const char *suffix);
bool store_has(uint64_t key, const char *suffix);
struct blob read_file(const char *path);
struct blob store_get(uint64_t key, const char *suffix);
void store_put(uint64_t key, const char *suffix, const void *bytes, size_t size);
void store_link(uint64_t from, uint64_t to, const char *suffix);

/* Runs host-build on the stored PTX of this key, and returns whether there is a build now. `how`
 * ends with NULL, and holds the source and its options, or nothing for a PTX with no source. */
bool store_build(uint64_t key, const char *const *how);

#endif
