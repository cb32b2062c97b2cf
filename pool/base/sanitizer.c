/* Detects AddressSanitizer and Valgrind at run time. AddressSanitizer is found through a weak
 * symbol. Valgrind's client requests are instructions that do nothing on a real processor. */
#include "pool/base/sanitizer.h"

#include <dlfcn.h>

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_GET_VBITS(at, bits, bytes) ((void)(at), (void)(bits), 0)
#define VALGRIND_MAKE_MEM_NOACCESS(at, bytes) 0
#endif

void __asan_poison_memory_region(const volatile void *at, size_t bytes)
    __attribute__((weak, visibility("default")));

bool sanitizer_watches_heap(void)
{
    char byte = 0, bits; /* of Valgrind's tools, only Memcheck answers this request */
    return __asan_poison_memory_region || VALGRIND_GET_VBITS(&byte, &bits, 1) == 1;
}

void sanitizer_poison(void *at, size_t bytes)
{
    if (__asan_poison_memory_region)
        __asan_poison_memory_region(at, bytes);
    (void)VALGRIND_MAKE_MEM_NOACCESS(at, bytes);
}

/* The weak symbol is not enough: a program that GCC linked with -static-libasan does not export the
 * runtime to modules. */
bool sanitizer_accepts_modules(void)
{
    return __asan_poison_memory_region && dlsym(RTLD_DEFAULT, "__asan_report_store1");
}

bool sanitizer_emulates_cpu(void)
{
    return RUNNING_ON_VALGRIND;
}
