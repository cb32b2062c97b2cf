/* Intrusive red-black trees, from libbsd's header. Nothing of libbsd is linked. */
#ifndef POOL_BASE_TREE_H
#define POOL_BASE_TREE_H

#include <bsd/sys/tree.h>

/* Replaces RB_GENERATE_STATIC, which needs a macro that glibc's headers lack. */
#define TREE_FUNCTIONS(name, type, field, compare)                                                 \
    RB_GENERATE_INTERNAL(name, type, field, compare, __attribute__((unused)) static)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
