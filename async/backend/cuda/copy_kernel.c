/* The copy kernel. It is written in PTX, so that copying needs no NVRTC and works on future
 * GPUs. */
#include "async/backend/cuda/copy_kernel.h"

#include "async/backend/cuda/driver_loader.h"

#define BLOCK_THREADS ((size_t)256)
#define MAX_BLOCKS ((size_t)4096)

/* clang-format off */

/* A grid-stride loop in two dimensions: y runs over the rows, and x over the words of a row. */
#define ENTRY(width, type, word)                                                                   \
    ".visible .entry ferry_copy_" width "(.param .u64 to, .param .u64 from, .param .u64 words,\n"  \
    "    .param .u64 rows, .param .u64 to_pitch, .param .u64 from_pitch)\n"                        \
    "{\n"                                                                                          \
    "    .reg .pred %p<1>;\n"                                                                      \
    "    .reg .b32 %r<8>;\n"                                                                       \
    "    .reg .b64 %rd<15>;\n"                                                                     \
    "    ld.param.u64 %rd0, [to];\n"                                                               \
    "    ld.param.u64 %rd1, [from];\n"                                                             \
    "    ld.param.u64 %rd2, [words];\n"                                                            \
    "    ld.param.u64 %rd3, [rows];\n"                                                             \
    "    ld.param.u64 %rd4, [to_pitch];\n"                                                         \
    "    ld.param.u64 %rd5, [from_pitch];\n"                                                       \
    AXIS("x", "%rd6", "%rd7")                                                                      \
    AXIS("y", "%rd8", "%rd9")                                                                      \
    "$row:\n"                                                                                      \
    "    setp.ge.u64 %p0, %rd8, %rd3;\n"                                                           \
    "    @%p0 bra $end;\n"                                                                         \
    "    mad.lo.u64 %rd10, %rd8, %rd4, %rd0;\n"                                                    \
    "    mad.lo.u64 %rd11, %rd8, %rd5, %rd1;\n"                                                    \
    "    add.u64 %rd8, %rd8, %rd9;\n"                                                              \
    "    mov.u64 %rd12, %rd6;\n"                                                                   \
    "$word:\n"                                                                                     \
    "    setp.ge.u64 %p0, %rd12, %rd2;\n"                                                          \
    "    @%p0 bra $row;\n"                                                                         \
    "    mad.lo.u64 %rd13, %rd12, " width ", %rd10;\n"                                             \
    "    mad.lo.u64 %rd14, %rd12, " width ", %rd11;\n"                                             \
    "    ld." type " " word ", [%rd14];\n"                                                         \
    "    st." type " [%rd13], " word ";\n"                                                         \
    "    add.u64 %rd12, %rd12, %rd7;\n"                                                            \
    "    bra $word;\n"                                                                             \
    "$end:\n"                                                                                      \
    "    ret;\n"                                                                                   \
    "}\n"

/* Computes the thread's index along one axis of the grid, and the grid's length on that axis. */
#define AXIS(axis, index, length)                                                                  \
    "    mov.u32 %r0, %ctaid." axis ";\n"                                                          \
    "    mov.u32 %r1, %ntid." axis ";\n"                                                           \
    "    mov.u32 %r2, %tid." axis ";\n"                                                            \
    "    mov.u32 %r3, %nctaid." axis ";\n"                                                         \
    "    mad.lo.u32 %r2, %r0, %r1, %r2;\n"                                                         \
    "    cvt.u64.u32 " index ", %r2;\n"                                                            \
    "    mul.wide.u32 " length ", %r1, %r3;\n"

const char copy_kernel_ptx[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ENTRY("16", "v4.u32", "{%r4, %r5, %r6, %r7}")
    ENTRY("4", "u32", "%r4")
    ENTRY("1", "u8", "%r4");

/* clang-format on */

static const struct {
    const char *name;
    size_t width;
} entries[] = {{"ferry_copy_16", 16}, {"ferry_copy_4", 4}, {"ferry_copy_1", 1}};

/* Called when the device opens, because loading a module later could wait for running kernels. */
cu_result copy_kernel_load(struct copy_kernel *kernel)
{
    cu_module module;
    cu_result result = cu.cuModuleLoadDataEx(&module, copy_kernel_ptx, 0, NULL, NULL);
    if (result == CU_OK)
        kernel->module = module;
    for (size_t i = 0; i < COUNT_OF(entries) && result == CU_OK; i++)
        result = cu.cuModuleGetFunction(&kernel->by_width[i], module, entries[i].name);
    kernel->load_result = result;
    return cuda_is_sticky(result) || result == CU_OUT_OF_MEMORY ? result : CU_OK;
}

cu_result copy_kernel_launch(const struct copy_kernel *kernel, cu_stream stream,
                             struct copy_rows copy)
{
    if (kernel->load_result != CU_OK)
        return kernel->load_result;
    size_t all = copy.to | copy.from | copy.bytes, choice = 0;
    if (copy.rows > 1)
        all |= copy.to_pitch | copy.from_pitch;
    while (choice + 1 < COUNT_OF(entries) && all % entries[choice].width != 0)
        choice++;

    /* Short rows share a block. */
    size_t words = copy.bytes / entries[choice].width, across = 1;
    while (across < min_size(words, BLOCK_THREADS))
        across *= 2;
    size_t down = min_size(BLOCK_THREADS / across, copy.rows);
    size_t blocks_across = min_size((words + across - 1) / across, MAX_BLOCKS);
    size_t blocks_down = min_size((copy.rows + down - 1) / down, MAX_BLOCKS / blocks_across);

    void *values[] = {&copy.to, &copy.from, &words, &copy.rows, &copy.to_pitch, &copy.from_pitch};
    return cu.cuLaunchKernel(kernel->by_width[choice], (unsigned)blocks_across,
                             (unsigned)blocks_down, 1, (unsigned)across, (unsigned)down, 1, 0,
                             stream, values, NULL);
}
