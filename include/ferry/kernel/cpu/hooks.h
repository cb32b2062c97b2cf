/* Internal: `host:check` builds this file into each kernel, to observe its loops and stores.
 *
 * The kernel is compiled with -fsanitize=thread. That is the only option that makes both GCC and
 * Clang call a function between the load and the store of `*sum += x`. This file defines the
 * functions that they call, so the sanitizer's own library is not used.
 */
#include <stdint.h>
#include <string.h>

static uint64_t in_order(uint64_t *loop)
{
    return loop[1] < loop[0] ? loop[1]++ : UINT64_MAX;
}

static void ignore(const void *address)
{
    (void)address;
}

/* These need defaults, because the kernel's constructors run before the device can set them. */
static uint64_t (*ferry_next_iteration_)(uint64_t *loop) = in_order;
static void (*ferry_before_store_)(const void *address) = ignore;

__attribute__((__visibility__("default"))) void ferry_set_hooks_(uint64_t (*next)(uint64_t *loop),
                                                                 void (*store)(const void *address))
{
    ferry_next_iteration_ = next;
    ferry_before_store_ = store;
}

/* Hidden, so that a program that runs under the real ThreadSanitizer keeps the real functions. */
#pragma GCC visibility push(hidden)

uint64_t ferry_next_(uint64_t *loop)
{
    return ferry_next_iteration_(loop);
}

#define HOOK(type, name, parameters, body)                                                         \
    type __tsan_##name parameters                                                                  \
    {                                                                                              \
        body;                                                                                      \
    }

#define ACCESSES(bytes)                                                                            \
    HOOK(void, read##bytes, (void *at), (void)at)                                                  \
    HOOK(void, unaligned_read##bytes, (void *at), (void)at)                                        \
    HOOK(void, write##bytes, (void *at), ferry_before_store_(at))                                  \
    HOOK(void, unaligned_write##bytes, (void *at), ferry_before_store_(at))

/* Atomics use the strongest memory order, whichever order the kernel asks for. */
#define STRONGEST __ATOMIC_SEQ_CST

#define UPDATE(bits, name, builtin)                                                                \
    HOOK(uint##bits##_t, atomic##bits##_##name, (uint##bits##_t * at, uint##bits##_t value),       \
         return builtin(at, value, STRONGEST))

#define COMPARE(bits, name)                                                                        \
    HOOK(int, atomic##bits##_compare_exchange_##name,                                              \
         (uint##bits##_t * at, uint##bits##_t * old, uint##bits##_t value),                        \
         return __atomic_compare_exchange_n(at, old, value, 0, STRONGEST, STRONGEST))

#define ATOMICS(bits)                                                                              \
    HOOK(uint##bits##_t, atomic##bits##_load, (uint##bits##_t * at),                               \
         return __atomic_load_n(at, STRONGEST))                                                    \
    HOOK(uint##bits##_t, atomic##bits##_compare_exchange_val,                                      \
         (uint##bits##_t * at, uint##bits##_t old, uint##bits##_t value),                          \
         return __sync_val_compare_and_swap(at, old, value))                                       \
    COMPARE(bits, strong)                                                                          \
    COMPARE(bits, weak)                                                                            \
    UPDATE(bits, store, __atomic_exchange_n)                                                       \
    UPDATE(bits, exchange, __atomic_exchange_n)                                                    \
    UPDATE(bits, fetch_add, __atomic_fetch_add)                                                    \
    UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                                    \
    UPDATE(bits, fetch_and, __atomic_fetch_and)                                                    \
    UPDATE(bits, fetch_or, __atomic_fetch_or)                                                      \
    UPDATE(bits, fetch_xor, __atomic_fetch_xor)                                                    \
    UPDATE(bits, fetch_nand, __atomic_fetch_nand)

/* clang-format off */
ACCESSES(1) ACCESSES(2) ACCESSES(4) ACCESSES(8) ACCESSES(16)
ATOMICS(8) ATOMICS(16) ATOMICS(32) ATOMICS(64)
HOOK(void, read_range, (void *at), (void)at)
HOOK(void, write_range, (void *at), ferry_before_store_(at))
HOOK(void, atomic_thread_fence, (void), __atomic_thread_fence(STRONGEST))
HOOK(void, atomic_signal_fence, (void), (void)0)
HOOK(void, init, (void), (void)0)
HOOK(void, func_entry, (void), (void)0)
HOOK(void, func_exit, (void), (void)0)
HOOK(void *, memcpy, (void *to, const void *from, size_t bytes), return memcpy(to, from, bytes))
HOOK(void *, memmove, (void *to, const void *from, size_t bytes), return memmove(to, from, bytes))
HOOK(void *, memset, (void *to, int byte, size_t bytes), return memset(to, byte, bytes))
/* clang-format on */

#pragma GCC visibility pop
