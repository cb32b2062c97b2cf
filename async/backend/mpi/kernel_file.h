/* Sending a kernel's file to another rank, which may share no file system with this one. A source
 * is sent together with the files that it includes by a quoted name. No lock is needed. */
#ifndef ASYNC_BACKEND_MPI_KERNEL_FILE_H
#define ASYNC_BACKEND_MPI_KERNEL_FILE_H

#include "async/os/file.h"

/* On the client: packs the kernel's options and its file. The caller must free() `packed->bytes`,
 * even after a failure. */
ferry_status kernel_file_pack(const ferry_kernel_options *options, struct blob *packed);

/* On the server: loads a packed kernel. If the device can load the file only from a path, it is
 * written to the temporary folder `*folder`, which is NULL until the first such file. */
ferry_status kernel_file_load(ferry_device *device, char **folder, const char *packed,
                              ferry_kernel **kernel);

/* Removes that temporary folder and frees `folder`. Call it after the device has closed. */
void kernel_file_remove_folder(char *folder);

#endif
