/* ferry's counterparts in plain CUDA. A failure of the driver ends the program. */
#ifndef BENCH_PEERS_CUDA_BY_HAND_H
#define BENCH_PEERS_CUDA_BY_HAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { BY_HAND_DEPTH_MAX = 4 };

/* On the primary context of that GPU. A step takes each 32-bit x to x * factor + offset. */
void by_hand_open(int ordinal, uint32_t factor, uint32_t offset);
void by_hand_close(void);

/* cudaHostAlloc(), or NULL if there is not that much; and cudaFreeHost(). */
void *by_hand_pin(size_t bytes);
void by_hand_unpin(void *memory);

/* As in struct rival, for pinned memory: one stream uploads, one computes and one downloads. */
bool by_hand_prepare(size_t chunk, size_t depth);
void by_hand_stream(const void *in, void *out, size_t bytes);

/* One step: cudaMalloc(), cudaMemcpy(), a launch, cudaMemcpy() and cudaFree(). */
void by_hand_offload(const void *in, void *out, size_t bytes);

/* Raises the release threshold of the GPU's pool, so that it never gives memory back. */
void by_hand_keep_memory(void);

/* `count` times cudaMallocAsync() and cudaFreeAsync(). */
void by_hand_churn(size_t bytes, size_t count);

/* One step, in a buffer from that pool. */
void by_hand_offload_pooled(const void *in, void *out, size_t bytes);

/* One item stays on the device between a put and a get. A launch is cuLaunchKernel() of one step on
 * it, and cuStreamSynchronize(). */
void by_hand_put(uint32_t item);
void by_hand_launch(size_t count);
uint32_t by_hand_get(void);

#ifdef __cplusplus
}
#endif
#endif
