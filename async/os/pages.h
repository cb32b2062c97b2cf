/* The machine's own memory, on huge pages where the kernel gives them. No lock is needed. */
#ifndef ASYNC_OS_PAGES_H
#define ASYNC_OS_PAGES_H

#include "pool/backing/region.h"

#define HUGE_PAGE (2 * MIB)

/* The machine's memory, or the limit of this process's control group if that is less. */
size_t pages_capacity(void);

/* Fills in a source's sizes. */
void pages_describe(struct memory_provider *provider);

/* Fills in its functions too, as those of this process's private memory. */
void pages_supply(struct memory_provider *provider);

/* FERRY_NO_MEMORY if touching `bytes` more would bring the out-of-memory killer. */
ferry_status pages_check_available(size_t bytes);

/* A file in memory, to share with a worker. */
ferry_status pages_create_file(const char *name, size_t bytes, int *fd);
ferry_status pages_grow_file(int fd, size_t bytes);

/* Maps that file, or private memory if `fd` is -1, on the boundary of a huge page. */
ferry_status pages_map(int fd, size_t bytes, char **address);

/* The same from `offset` on, and at `wish` if that is given and vacant. */
ferry_status pages_map_part(int fd, size_t offset, size_t bytes, char *wish, char **address);

/* Addresses on such a boundary, with no memory behind them. */
ferry_status pages_reserve(size_t bytes, char **address);

/* Gives the range pages and page tables, and changes none of its bytes. */
ferry_status pages_warm(char *address, size_t bytes);

/* Before pages_warm() on a file's pages, which the kernel does not make huge unasked. */
void pages_make_huge(char *address, size_t bytes);

#endif
