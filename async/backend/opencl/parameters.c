/* Reads a kernel's signature from the driver's argument info. */
#include "async/backend/opencl/kernel.h"

#include "pool/base/error.h"

#include <stdlib.h>
#include <string.h>

#define PROBE "ferry_type_%zu_%s"

/* Results of __builtin_classify_type(). */
enum { CLASS_INTEGER = 1, CLASS_BOOLEAN = 4, CLASS_REAL = 8 };

static const struct {
    const char *name;
    enum type type;
    uint8_t bytes;
} known_types[] = {
    {"char", TYPE_I32, 1},     {"uchar", TYPE_U32, 1},    {"short", TYPE_I32, 2},
    {"ushort", TYPE_U32, 2},   {"int", TYPE_I32, 4},      {"uint", TYPE_U32, 4},
    {"long", TYPE_I64, 8},     {"ulong", TYPE_U64, 8},    {"float", TYPE_F32, 4},
    {"double", TYPE_F64, 8},   {"int8_t", TYPE_I32, 1},   {"uint8_t", TYPE_U32, 1},
    {"int16_t", TYPE_I32, 2},  {"uint16_t", TYPE_U32, 2}, {"int32_t", TYPE_I32, 4},
    {"uint32_t", TYPE_U32, 4}, {"int64_t", TYPE_I64, 8},  {"uint64_t", TYPE_U64, 8},
};

#define ARG_INFO(property, value)                                                                  \
    CL(self->icd, GetKernelArgInfo, kernel->handle, index, property, sizeof(value), &(value), NULL)

static ferry_status read_value(struct opencl_kernel *kernel, cl_uint index, const char *type_name)
{
    struct parameter *parameter = &kernel->parameters[index];
    for (size_t i = 0; i < COUNT_OF(known_types); i++)
        if (strcmp(type_name, known_types[i].name) == 0) {
            kernel->signature.types[index] = (uint8_t)known_types[i].type;
            parameter->bytes = known_types[i].bytes;
        }
    return (parameter->type_name = strdup(type_name)) ? FERRY_OK : fail_heap();
}

static ferry_status read_parameter(struct opencl *self, struct opencl_kernel *kernel, cl_uint index,
                                   bool is_last)
{
    cl_kernel_arg_address_qualifier space;
    cl_kernel_arg_access_qualifier access;
    char type_name[1024], name[1024];
    cl_int code = ARG_INFO(CL_KERNEL_ARG_ADDRESS_QUALIFIER, space);
    if (code == CL_SUCCESS)
        code = ARG_INFO(CL_KERNEL_ARG_ACCESS_QUALIFIER, access);
    if (code == CL_SUCCESS)
        code = ARG_INFO(CL_KERNEL_ARG_TYPE_NAME, type_name);
    if (code == CL_SUCCESS)
        code = ARG_INFO(CL_KERNEL_ARG_NAME, name);
    if (code != CL_SUCCESS)
        return opencl_check(code, "read its parameters");

    if (access != CL_KERNEL_ARG_ACCESS_NONE || strcmp(type_name, "sampler_t") == 0)
        return fail(FERRY_UNSUPPORTED,
                    "parameter %u is of type %s, and a pool holds only plain buffers; enqueue the "
                    "kernel through ferry_native()",
                    index + 1, type_name);
    if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
        kernel->takes_local = true;
        return is_last ? FERRY_OK
                       : fail(FERRY_UNSUPPORTED,
                              "parameter %u is a __local pointer, and a grid's shared_bytes go to "
                              "the last parameter only; make it the last",
                              index + 1);
    }
    if (space == CL_KERNEL_ARG_ADDRESS_CONSTANT && !self->svm)
        return fail(FERRY_UNSUPPORTED,
                    "parameter %u is a __constant pointer, and without SVM that would take a whole "
                    "region of the pool into constant memory; make it `__global const`",
                    index + 1);

    kernel->signature.count++;
    if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE)
        return read_value(kernel, index, type_name);
    kernel->signature.types[index] = TYPE_POINTER;
    return (kernel->parameters[index].name = strdup(name)) ? FERRY_OK : fail_heap();
}

ferry_status opencl_kernel_read_parameters(struct opencl *self, struct opencl_kernel *kernel)
{
    cl_uint count;
    ferry_status status = opencl_check(CL(self->icd, GetKernelInfo, kernel->handle,
                                          CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL),
                                       "count its parameters");
    if (status != FERRY_OK)
        return status;
    if (count > MAX_PARAMETERS)
        return fail(FERRY_INVALID, "it has %u parameters; the most is %d", count, MAX_PARAMETERS);
    if (!(kernel->parameters = calloc(count + 1, sizeof *kernel->parameters)))
        return fail_heap();
    kernel->signature.known = true;
    for (cl_uint i = 0; i < count && status == FERRY_OK; i++)
        status = read_parameter(self, kernel, i, i + 1 == count);
    return status;
}

/* A probe is an empty kernel whose required work-group size encodes the type's class and size. The
 * class is offset by 2, because it may be -1 and a work-group size must be positive. */
void opencl_kernel_write_probes(const struct opencl_kernel *kernel, FILE *out)
{
    for (size_t i = 0; i < kernel->signature.count; i++) {
        const char *type = kernel->parameters[i].type_name;
        if (kernel->signature.types[i] == TYPE_UNKNOWN)
            fprintf(out,
                    "#ifdef __clang__\n"
                    "__kernel __attribute__((reqd_work_group_size(\n"
                    "    __builtin_classify_type(*(%s *)0) + 2, sizeof(%s) < 9 ? sizeof(%s) : 9,\n"
                    "    1))) void " PROBE "(void) {}\n"
                    "#endif\n",
                    type, type, type, i, kernel->name);
    }
}

static enum type type_of(size_t class, size_t bytes)
{
    if (class >= CLASS_INTEGER && class <= CLASS_BOOLEAN && bytes <= 8)
        return bytes == 8 ? TYPE_I64 : TYPE_I32;
    if (class == CLASS_REAL && (bytes == 4 || bytes == 8))
        return bytes == 8 ? TYPE_F64 : TYPE_F32;
    return TYPE_UNPASSABLE;
}

void opencl_kernel_read_probes(struct opencl *self, struct opencl_kernel *kernel,
                               cl_program program)
{
    for (size_t i = 0; i < kernel->signature.count; i++) {
        cl_kernel probe;
        if (kernel->signature.types[i] != TYPE_UNKNOWN ||
            opencl_create_cl_kernel(self, program, &probe, PROBE, i, kernel->name) != FERRY_OK)
            continue;
        size_t answer[3] = {0};
        CL(self->icd, GetKernelWorkGroupInfo, probe, self->icd->id,
           CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof answer, answer, NULL);
        CL(self->icd, ReleaseKernel, probe);
        if (answer[0] > 0) {
            kernel->signature.types[i] = (uint8_t)type_of(answer[0] - 2, answer[1]);
            kernel->parameters[i].bytes = (uint8_t)answer[1];
        }
    }
}
