/* A kernel's file on its way to another rank, which may share no file system with this one. A
 * source travels with the files that it includes by a quoted name. No lock is needed. */
#ifndef ASYNC_BACKEND_MPI_KERNEL_FILE_H
#define ASYNC_BACKEND_MPI_KERNEL_FILE_H

#include "async/os/file.h"

/* On the client. free() `packed->bytes`, even after a failure. */
ferry_status kernel_file_pack(const ferry_kernel_options *options, struct blob *packed);

/* On the server. A file that a device takes only by its path is kept in `*folder`, which is NULL
 * until the first such. */
ferry_status kernel_file_load(ferry_device *device, char **folder, const char *packed,
                              ferry_kernel **kernel);

/* Removes that folder, once the device has closed. */
void kernel_file_remove_folder(char *folder);

#endif
