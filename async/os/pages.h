/* Maps and warms host memory, on huge pages where Linux grants them. No lock is needed. */
#ifndef ASYNC_OS_PAGES_H
#define ASYNC_OS_PAGES_H

#include "pool/backing/region.h"

#define HUGE_PAGE (2 * MIB)

/* Returns the size of the machine's memory, or the cgroup's limit if that is less. */
size_t pages_capacity(void);

/* Sets a provider's page size, capacity and other limits to those of host memory. */
void pages_set_provider_limits(struct memory_provider *provider);

/* Does the same, and also sets the provider's functions, to supply this process's private
 * memory. */
void pages_init_provider(struct memory_provider *provider);

/* Returns FERRY_NO_MEMORY if touching `bytes` more would trigger the out-of-memory killer. */
ferry_status pages_check_available(size_t bytes);

/* Create and enlarge an in-memory file, to share with a worker process. */
ferry_status pages_create_file(const char *name, size_t bytes, int *fd);
ferry_status pages_grow_file(int fd, size_t bytes);

/* Maps such a file, or private memory if `fd` is -1, at an address aligned to a huge page. */
ferry_status pages_map(int fd, size_t bytes, char **address);

/* Like pages_map(), but maps the file from `offset` on. Uses the address `preferred` if that is not
 * NULL and the range there is free. */
ferry_status pages_map_part(int fd, size_t offset, size_t bytes, char *preferred, char **address);

/* Reserves an address range aligned to a huge page, with no memory behind it. */
ferry_status pages_reserve(size_t bytes, char **address);

/* Populates the range with pages and page tables. It changes none of the bytes. */
ferry_status pages_warm(char *address, size_t bytes);

/* Asks for huge pages for a mapped file, which Linux does not give by default. Call it before
 * pages_warm(). */
void pages_make_huge(char *address, size_t bytes);

#endif
