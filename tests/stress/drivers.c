/* The Nth call of a driver fails. The program api_walk/with_driver_failure.c demands right bytes or
 * the driver's error, that every wait ends, and that all is given back. */
#include "api_walk/run_child.h"
#include "stress.h"

#include <stdlib.h>
#include <unistd.h>

#define POCL "/etc/OpenCL/vendors/pocl.icd"

STRESS_SUITE(drivers);

static void sweep_both_ways(const char *program, unsigned quick_step)
{
    if (access(scratch_format("%s/api_walk_%s", scratch_built(API_WALK_DIR), program), X_OK) != 0)
        cr_skip_test("the mock libcuda needs a CUDA toolkit and g++");
    run_child_sweep(program, "", "short", quick_step);
    run_child_sweep(program, "", "lost", quick_step);
}

Test(drivers, the_mock_for_cuda)
{
    setenv("LD_LIBRARY_PATH", scratch_built(API_WALK_MOCK_DIR), 1);
    sweep_both_ways("cuda", 299);
}

static void sweep_pocl(const char *svm)
{
#ifdef TEST_SANITIZED
    cr_skip_test("PoCL takes too long to start under a sanitizer");
#endif
    if (access(POCL, R_OK) != 0)
        cr_skip_test("PoCL is not installed; install pocl-opencl-icd");
    setenv("OCL_ICD_VENDORS", POCL, 1);
    setenv("POCL_CACHE_DIR", scratch_built(API_WALK_POCL_CACHE), 1);
    setenv("FERRY_OPENCL_SVM", svm, 1);
    sweep_both_ways("opencl", 199);
}

Test(drivers, pocl)
{
    sweep_pocl("1");
}

Test(drivers, pocl_without_svm)
{
    if (!stress_is_long())
        cr_skip_test("only in the long form");
    sweep_pocl("0");
}
