/* <math.h> for NVRTC, which has the functions built in. */
#ifndef FERRY_KERNEL_CUDA_MATH_H
#define FERRY_KERNEL_CUDA_MATH_H

#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#endif
#ifndef NAN
#define NAN __int_as_float(0x7fc00000)
#endif
#ifndef HUGE_VAL
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#endif

#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

/* C converts the arguments of sqrt(2) or pow(2, x) to double, but in C++ such a call is ambiguous.
 * These templates do what C does. `restrict` is a macro only when a .c file is being built. */
#ifdef restrict
#define FERRY_UNARY_(name)                                                                         \
    template <class T> inline __device__ double name(T x)                                          \
    {                                                                                              \
        return name((double)x);                                                                    \
    }
#define FERRY_BINARY_(name)                                                                        \
    template <class T, class U> inline __device__ double name(T x, U y)                            \
    {                                                                                              \
        return name((double)x, (double)y);                                                         \
    }
/* clang-format off */
FERRY_UNARY_(sqrt) FERRY_UNARY_(cbrt) FERRY_UNARY_(fabs) FERRY_UNARY_(erf) FERRY_UNARY_(erfc)
FERRY_UNARY_(exp) FERRY_UNARY_(exp2) FERRY_UNARY_(expm1) FERRY_UNARY_(tgamma) FERRY_UNARY_(lgamma)
FERRY_UNARY_(log) FERRY_UNARY_(log2) FERRY_UNARY_(log10) FERRY_UNARY_(log1p)
FERRY_UNARY_(sin) FERRY_UNARY_(cos) FERRY_UNARY_(tan)
FERRY_UNARY_(asin) FERRY_UNARY_(acos) FERRY_UNARY_(atan)
FERRY_UNARY_(sinh) FERRY_UNARY_(cosh) FERRY_UNARY_(tanh)
FERRY_UNARY_(floor) FERRY_UNARY_(ceil) FERRY_UNARY_(round) FERRY_UNARY_(trunc) FERRY_UNARY_(rint)
FERRY_BINARY_(pow) FERRY_BINARY_(atan2) FERRY_BINARY_(hypot) FERRY_BINARY_(fmod)
FERRY_BINARY_(fmin) FERRY_BINARY_(fmax) FERRY_BINARY_(copysign)
/* clang-format on */
#endif

#endif
