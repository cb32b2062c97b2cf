/* File systems that only one test sees. */
#ifndef FERRY_TESTS_MOUNTS_H
#define FERRY_TESTS_MOUNTS_H

#include <stddef.h>

/* Covers a folder with an empty file system of that size, for this thread and for the threads and
 * children that it starts later. Skips the test where the system does not allow it. */
void mount_own(const char *folder, size_t bytes);

#endif
