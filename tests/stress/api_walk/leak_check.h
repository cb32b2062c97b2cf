/* Checks that an API walk has left nothing behind. On a leak, the process prints it and exits. */
#ifndef FERRY_TESTS_LEAK_CHECK_H
#define FERRY_TESTS_LEAK_CHECK_H

/* Counts the open descriptors. `lasting` is how many more may be open at leak_check(). */
void leak_check_start(int lasting);

/* Demands no extra descriptor, no child, and none of the library's threads or mappings. */
void leak_check(void);

#endif
