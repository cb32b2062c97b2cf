/* A driver whose calls can be made to fail: the mock libcuda, or OpenCL behind wrappers. */
#ifndef FERRY_TESTS_DRIVER_H
#define FERRY_TESTS_DRIVER_H

#include <stdbool.h>

extern const char driver_device[];

/* The Nth call from now finds no memory, or else loses the device for good. 0 is none. */
void driver_fail_nth(unsigned nth, bool loses);

/* The function that has failed, or NULL. */
const char *driver_failed_function(void);

/* Whether the message gives the driver's reason. */
bool driver_is_blamed(const char *message);

/* Whether something was not released that could have been. */
bool driver_has_leftovers(void);

#endif
