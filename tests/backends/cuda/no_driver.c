/* Tests the errors on a machine that has no NVIDIA driver. */
#include "support/fixture.h"

#include <dlfcn.h>
#include <string.h>

BARE_SUITE(no_driver);

static ferry_status note_reason(const ferry_device_entry *entry, void *reason)
{
    if (strcmp(entry->name, "cuda") == 0 && entry->missing)
        *(char **)reason = scratch_format("%s", entry->missing);
    return FERRY_OK;
}

Test(no_driver, opening_and_listing_name_the_driver)
{
    if (dlopen("libcuda.so.1", RTLD_NOW))
        cr_skip_test("this machine has a libcuda.so.1");
    GIVES(FERRY_UNAVAILABLE, ferry_open("cuda:1", NULL, &(ferry_device *){NULL}));
    ERROR_SAYS("no NVIDIA driver");
    char *reason = "";
    OK(ferry_device_list(note_reason, &reason));
    CONTAINS(reason, "libcuda.so.1");
}

Test(no_driver, the_toolkits_stub_is_not_taken_for_one)
{
    if (!dlopen(TEST_STUB_DRIVER, RTLD_NOW))
        cr_skip_test("this machine has no CUDA toolkit");
    GIVES(FERRY_UNAVAILABLE, ferry_open("cuda", NULL, &(ferry_device *){NULL}));
    ERROR_SAYS("stub");
}
