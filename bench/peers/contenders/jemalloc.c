/* Plain jemalloc as a contender: host memory, with its thread cache and no handle to check. */
#include "bench/peers/contenders/block.h"

#include <jemalloc/jemalloc.h>

static size_t block_bytes;

static void alloc_and_free(size_t count)
{
    while (count-- > 0)
        sdallocx(mallocx(block_bytes, 0), block_bytes, 0);
}

static double alloc(const struct request *request)
{
    block_bytes = request->bytes;
    double seconds = repeat(request, alloc_and_free, PAIRS);

    void *one = mallocx(block_bytes, 0), *other = mallocx(block_bytes, 0);
    block_verify(one, other, block_bytes);
    dallocx(one, 0);
    dallocx(other, 0);
    return seconds;
}

int main(void)
{
    static const struct job jobs[] = {{"alloc", alloc}, {0}};
    return serve(jobs);
}
