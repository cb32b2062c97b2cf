/* What the tests share of the examples that are checked against an outside tool. */
#ifndef FERRY_TESTS_EXAMPLES_APPLICATION_H
#define FERRY_TESTS_EXAMPLES_APPLICATION_H

#include "support/shell.h"

/* As shell_enter(), but it keeps FERRY_DEVICE, and the folder has a copy of the `kernels` file.
 * Skips the test unless the command line `probe` succeeds, which shows that `tool` is there. */
void application_enter(const char *kernels, const char *tool, const char *probe);

/* Puts a fault into a file of the folder, with a script for sed that must change something. */
void mutate(const char *file, const char *script);

#endif
