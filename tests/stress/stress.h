/* A stress test has two forms: a quick one for tests/run, and a long one for tests/soak. */
#ifndef FERRY_TESTS_STRESS_H
#define FERRY_TESTS_STRESS_H

#include "support/fixture.h"

/* Like BARE_SUITE(), with time for the long form. */
#define STRESS_SUITE(name)                                                                         \
    TestSuite(name, .init = fixture_set_up_bare, .fini = fixture_tear_down, .timeout = 900)

/* Whether $FERRY_TEST_LONG is set. Only the long form may hold a time against its target. */
bool stress_is_long(void);
uint64_t stress_length(uint64_t quick, uint64_t full);

/* $FERRY_TEST_SEED, or 1. */
uint64_t stress_seed(void);

/* In the long form, prints a line of results under the test's name. */
__attribute__((format(printf, 1, 2))) void stress_report(const char *format, ...);

#endif
