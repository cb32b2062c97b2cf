/* Threads that write to or read from the other end of a pipe or socket, which must be a blocking
 * one. */
#ifndef FERRY_TESTS_PEER_H
#define FERRY_TESTS_PEER_H

#include <stddef.h>
#include <stdint.h>

struct peer;

/* Writes `bytes` in parts of random lengths up to `longest`, then ends the stream: it shuts
 * down a socket for writing, and closes anything else. */
struct peer *peer_feed(int fd, const void *from, size_t bytes, size_t longest, uint64_t seed);

/* Reads until it has `bytes` or the stream ends. */
struct peer *peer_drain(int fd, void *to, size_t bytes);

/* Joins the thread, and returns how many bytes it wrote or read. */
size_t peer_join(struct peer *peer);

#endif
