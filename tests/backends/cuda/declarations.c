/* Checks ferry's own declarations of the driver and of NVRTC against NVIDIA's headers. */
#if __has_include(<cudaTypedefs.h>)
#include "async/backend/cuda/driver_api.h"

#include <criterion/criterion.h>
#include <cudaTypedefs.h>
#include <nvrtc.h>

TestSuite(declarations, .timeout = 120);

#define SAME_TYPE(ours, theirs)                                                                    \
    cr_expect(__builtin_types_compatible_p(ours, theirs), "%s is not declared alike", #theirs);
#define MEMBER(type, member) __typeof__(((type *)0)->member)

Test(declarations, each_constant_has_nvidias_value)
{
#define CHECK_CONSTANT(ours, theirs, value) cr_expect_eq((long)(ours), (long)(theirs), #theirs);
    CUDA_CONSTANTS(CHECK_CONSTANT)
}

/* NVIDIA defines a typedef only for the versions that introduced or changed a function. */
Test(declarations, each_driver_function_has_the_type_of_the_version_that_is_asked_for){
#define CHECK_DRIVER(name, version, ...)                                                           \
    SAME_TYPE(cu_result (*)(__VA_ARGS__), PFN_##name##_v##version)
    CUDA_FUNCTIONS(CHECK_DRIVER) CUDA_OPTIONAL_FUNCTIONS(CHECK_DRIVER)
        SAME_TYPE(cu_get_proc_address, PFN_cuGetProcAddress_v12000)}

Test(declarations, each_nvrtc_function_has_nvidias_type){
#define CHECK_NVRTC(name, ...) SAME_TYPE(MEMBER(struct nvrtc_api, name), __typeof__(&(name)))
    NVRTC_FUNCTIONS(CHECK_NVRTC)}

Test(declarations, a_2d_copy_is_laid_out_alike)
{
#define FIELD(ours, theirs)                                                                        \
    cr_expect_eq(offsetof(struct cu_copy_2d, ours), offsetof(CUDA_MEMCPY2D, theirs), #theirs);     \
    cr_expect_eq(sizeof(MEMBER(struct cu_copy_2d, ours)), sizeof(MEMBER(CUDA_MEMCPY2D, theirs)));
    cr_expect_eq(sizeof(struct cu_copy_2d), sizeof(CUDA_MEMCPY2D));
    FIELD(from.x, srcXInBytes)
    FIELD(from.y, srcY)
    FIELD(from.type, srcMemoryType)
    FIELD(from.host, srcHost)
    FIELD(from.device, srcDevice)
    FIELD(from.array, srcArray)
    FIELD(from.pitch, srcPitch)
    FIELD(to.x, dstXInBytes)
    FIELD(to.y, dstY)
    FIELD(to.type, dstMemoryType)
    FIELD(to.host, dstHost)
    FIELD(to.device, dstDevice)
    FIELD(to.array, dstArray)
    FIELD(to.pitch, dstPitch)
    FIELD(bytes, WidthInBytes)
    FIELD(rows, Height)
}
#endif
