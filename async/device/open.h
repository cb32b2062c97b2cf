/* Opening a device for the library's own use. */
#ifndef ASYNC_DEVICE_OPEN_H
#define ASYNC_DEVICE_OPEN_H

#include "pool/base/base.h"

/* Like ferry_open(), but with no report and no trace, for a device whose work is profiled
 * elsewhere. */
ferry_status device_open_unprofiled(const char *name, const ferry_device_options *options,
                                    ferry_device **device);

#endif
