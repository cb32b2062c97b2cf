/* Bulk copies with vector instructions. Each code path defines only how to copy one cache line. The
 * loops around that are written once, and compiled for each path. */
#include "async/os/vector_copy.h"

#include "pool/base/error.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Smaller copies are left to memcpy(). */
#define MIN_BULK KIB

/* Streaming stores must end with a fence, which costs more than they save on a shorter copy. */
#define MIN_STREAMED (4 * KIB)

/* Software prefetching is needed because the CPU's own prefetcher starts again on each page. */
#define PREFETCH_AHEAD (4 * KIB)

#define INLINE static inline __attribute__((always_inline))

/* Copies one cache line to an aligned `to`. All loads come before the first store, so that the
 * streaming stores of a line are consecutive and leave the core as one write. */
typedef void line_copier(char *to, const char *from, bool streaming);

/* ---- The paths ---- */

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f")))
#define AVX2 __attribute__((target("avx2")))

INLINE AVX512 void avx512_line(char *to, const char *from, bool streaming)
{
    __m512i line = _mm512_loadu_si512(from);
    if (streaming)
        _mm512_stream_si512((void *)to, line);
    else
        _mm512_store_si512(to, line);
}

INLINE AVX2 void avx2_line(char *to, const char *from, bool streaming)
{
    __m256i *parts = (void *)to;
    __m256i a = _mm256_loadu_si256((const void *)from);
    __m256i b = _mm256_loadu_si256((const void *)(from + 32));
    if (streaming) {
        _mm256_stream_si256(parts, a);
        _mm256_stream_si256(parts + 1, b);
    } else {
        parts[0] = a;
        parts[1] = b;
    }
}

INLINE void sse2_line(char *to, const char *from, bool streaming)
{
    __m128i *parts = (void *)to;
    __m128i a = _mm_loadu_si128((const void *)from);
    __m128i b = _mm_loadu_si128((const void *)(from + 16));
    __m128i c = _mm_loadu_si128((const void *)(from + 32));
    __m128i d = _mm_loadu_si128((const void *)(from + 48));
    if (streaming) {
        _mm_stream_si128(parts, a);
        _mm_stream_si128(parts + 1, b);
        _mm_stream_si128(parts + 2, c);
        _mm_stream_si128(parts + 3, d);
    } else {
        parts[0] = a;
        parts[1] = b;
        parts[2] = c;
        parts[3] = d;
    }
}
#elif defined(__aarch64__)
#include <arm_neon.h>

INLINE void neon_line(char *to, const char *from, bool streaming)
{
    const uint8_t *bytes = (const uint8_t *)from;
    uint8x16x4_t line = {
        {vld1q_u8(bytes), vld1q_u8(bytes + 16), vld1q_u8(bytes + 32), vld1q_u8(bytes + 48)}};
    if (streaming) /* STNP has no intrinsic */
        __asm__("stnp %q2, %q3, [%1]\n\tstnp %q4, %q5, [%1, #32]"
                : "=m"(*(char(*)[CACHE_LINE])to)
                : "r"(to), "w"(line.val[0]), "w"(line.val[1]), "w"(line.val[2]), "w"(line.val[3]));
    else
        vst1q_u8_x4((uint8_t *)to, line);
}
#endif

/* For any other processor. The compiler turns this into its own vector instructions. */
INLINE void portable_line(char *to, const char *from, bool streaming)
{
    (void)streaming;
    memcpy(to, from, CACHE_LINE);
}

/* On x86, releasing the lock that announces the end of a copy does not order streaming stores. */
INLINE void fence_streaming_stores(void)
{
#if defined(__x86_64__)
    _mm_sfence();
#endif
}

/* ---- The loops. Each takes whole lines, with its destinations aligned. ---- */

INLINE void prefetch(const char *from, size_t at, size_t bytes)
{
    __builtin_prefetch(from + min_size(at + PREFETCH_AHEAD, bytes), 0, 2);
}

INLINE void copy_lines(line_copier *copy_line, char *to, const char *from, size_t bytes,
                       bool streaming)
{
    for (size_t at = 0; at < bytes; at += CACHE_LINE) {
        prefetch(from, at, bytes);
        copy_line(to + at, from + at, streaming);
    }
}

INLINE void copy_line_pairs(line_copier *copy_line, struct copy_pair pair, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += CACHE_LINE) {
        prefetch(pair.in_from, at, bytes);
        copy_line(pair.out_to + at, pair.out_from + at, true);
        copy_line(pair.in_to + at, pair.in_from + at, false);
    }
}

struct copy_path {
    const char *name;
    void (*cached)(char *to, const char *from, size_t bytes);
    void (*streamed)(char *to, const char *from, size_t bytes);
    void (*paired)(struct copy_pair pair, size_t bytes);
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `target` is an attribute. */
#define PATH(name, target)                                                                         \
    static target void name##_cached(char *to, const char *from, size_t bytes)                     \
    {                                                                                              \
        copy_lines(name##_line, to, from, bytes, false);                                           \
    }                                                                                              \
    static target void name##_streamed(char *to, const char *from, size_t bytes)                   \
    {                                                                                              \
        copy_lines(name##_line, to, from, bytes, true);                                            \
    }                                                                                              \
    static target void name##_paired(struct copy_pair pair, size_t bytes)                          \
    {                                                                                              \
        copy_line_pairs(name##_line, pair, bytes);                                                 \
    }                                                                                              \
    static const struct copy_path name = {#name, name##_cached, name##_streamed, name##_paired}
/* NOLINTEND(bugprone-macro-parentheses) */

PATH(portable, );
#if defined(__x86_64__)
PATH(avx512, AVX512);
PATH(avx2, AVX2);
PATH(sse2, );
#elif defined(__aarch64__)
PATH(neon, );
#endif

/* ---- Choosing a path ---- */

#define MAX_PATHS 4

/* All paths give the same result, so this may change while another thread is copying. */
static const struct copy_path *_Atomic chosen = &portable;

/* Lists the paths that this CPU can run, best first, and returns their number. */
static size_t list_paths(const struct copy_path *paths[MAX_PATHS])
{
    size_t count = 0;
#if defined(__x86_64__)
    __builtin_cpu_init(); /* a program may open a device in a constructor */
    if (__builtin_cpu_supports("avx512f"))
        paths[count++] = &avx512;
    if (__builtin_cpu_supports("avx2"))
        paths[count++] = &avx2;
    paths[count++] = &sse2;
#elif defined(__aarch64__)
    paths[count++] = &neon;
#endif
    paths[count++] = &portable;
    return count;
}

ferry_status vector_copy_choose(void)
{
    const struct copy_path *paths[MAX_PATHS];
    const char *wanted = getenv("FERRY_COPY");
    char names[64] = "", *end = names;
    for (size_t i = 0, count = list_paths(paths); i < count; i++) {
        if (!wanted || !*wanted || strcasecmp(wanted, paths[i]->name) == 0) {
            chosen = paths[i];
            return FERRY_OK;
        }
        end = stpcpy(stpcpy(end, i > 0 ? ", " : ""), paths[i]->name);
    }
    return fail(FERRY_UNAVAILABLE, "FERRY_COPY is \"%s\", but the paths that this CPU has are %s",
                wanted, names);
}

const char *vector_copy_path(void)
{
    return chosen->name;
}

/* ---- Copies of any size and alignment ---- */

static size_t to_next_line(const char *address)
{
    return -(uintptr_t)address % CACHE_LINE;
}

void vector_copy(char *to, const char *from, size_t bytes, bool streaming)
{
    if (bytes < MIN_BULK) {
        if (bytes > 0)
            memcpy(to, from, bytes);
        return;
    }
    size_t head = to_next_line(to), body = (bytes - head) / CACHE_LINE * CACHE_LINE;
    memcpy(to, from, head);
    if (streaming && bytes >= MIN_STREAMED) {
        chosen->streamed(to + head, from + head, body);
        fence_streaming_stores();
    } else {
        chosen->cached(to + head, from + head, body);
    }
    memcpy(to + head + body, from + head + body, bytes - head - body);
}

static struct copy_pair pair_after(struct copy_pair pair, size_t out, size_t in)
{
    return (struct copy_pair){pair.out_to + out, pair.in_to + in,      pair.out_from + out,
                              pair.in_from + in, pair.out_bytes - out, pair.in_bytes - in};
}

/* The out copy always stays ahead, because the in copy may overwrite the out copy's source. */
void vector_copy_pair(struct copy_pair pair, bool streaming)
{
    if (streaming && min_size(pair.out_bytes, pair.in_bytes) >= MIN_STREAMED) {
        size_t in = to_next_line(pair.in_to), out = in + to_next_line(pair.out_to + in);
        memcpy(pair.out_to, pair.out_from, out);
        memcpy(pair.in_to, pair.in_from, in);
        pair = pair_after(pair, out, in);

        size_t body = min_size(pair.out_bytes, pair.in_bytes) / CACHE_LINE * CACHE_LINE;
        chosen->paired(pair, body);
        fence_streaming_stores();
        pair = pair_after(pair, body, body);
    }
    vector_copy(pair.out_to, pair.out_from, pair.out_bytes, streaming);
    vector_copy(pair.in_to, pair.in_from, pair.in_bytes, false);
}
