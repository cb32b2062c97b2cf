/* mock-register PTX IMAGE SOURCE [OPTION...]: makes the host build of a source that nvcc has
 * compiled, for the mock driver to run when it is given that PTX or that other image. */
#ifdef MOCK_CACHE_DIR
#include "store.h"

#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
    if (count < 4) {
        fputs("usage: mock-register PTX IMAGE SOURCE [OPTION...]\n", stderr);
        return 2;
    }
    struct blob ptx = read_file(arguments[1]), image = read_file(arguments[2]);
    bool built = false;
    if (ptx.bytes && image.bytes) {
        uint64_t key = image_key(ptx.bytes);
        store_put(key, ".ptx", ptx.bytes, ptx.size);
        built = store_build(key, (const char *const *)arguments + 3);
        store_link(key, image_key(image.bytes), ".so");
        store_link(key, image_key(image.bytes), ".ptx");
        struct blob log = store_get(key, ".txt");
        if (!built && log.bytes)
            fputs(log.bytes, stderr);
        free(log.bytes);
    } else {
        perror(arguments[ptx.bytes ? 2 : 1]);
    }
    free(image.bytes);
    free(ptx.bytes);
    return !built;
}

#endif
