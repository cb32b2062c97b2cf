/* memkind as a contender: its default kind, and a pool over a fixed region, as ferry's are. */
#include "bench/common/command.h"
#include "bench/peers/contenders/block.h"

#include <memkind.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { REGION_BYTES = 1 << 30 };

static memkind_t kind;
static size_t block_bytes;

static void alloc_and_free(size_t count)
{
    while (count-- > 0)
        memkind_free(kind, memkind_malloc(kind, block_bytes));
}

static double time_kind(const struct request *request, memkind_t chosen)
{
    kind = chosen;
    block_bytes = request->bytes;
    double seconds = repeat(request, alloc_and_free, PAIRS);

    void *one = memkind_malloc(kind, block_bytes), *other = memkind_malloc(kind, block_bytes);
    block_verify(one, other, block_bytes);
    memkind_free(kind, one);
    memkind_free(kind, other);
    return seconds;
}

static double alloc(const struct request *request)
{
    return time_kind(request, MEMKIND_DEFAULT);
}

static double alloc_fixed(const struct request *request)
{
    static memkind_t fixed;
    if (fixed == NULL) {
        void *region = mmap(NULL, REGION_BYTES, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (region == MAP_FAILED || memkind_create_fixed(region, REGION_BYTES, &fixed) != 0)
            exit(command_fail(COMMAND_FAILED, "cannot make a pool of %d bytes", REGION_BYTES));
    }
    return time_kind(request, fixed);
}

int main(void)
{
    static const struct job jobs[] = {{"alloc", alloc}, {"alloc-fixed", alloc_fixed}, {0}};
    return serve(jobs);
}
