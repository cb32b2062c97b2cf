/* On the devices that run on the CPU, a kernel is any C function, and may use libc. */
#include "support/fixture.h"
#include "support/process_stats.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fenv.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

SUITE(cpu);

static void check_axpy(const char *path)
{
    ferry_kernel *axpy;
    OK(ferry_kernel_load(device, path, "axpy", &axpy));
    double x[2] = {1, 2}, y[2] = {10, 20};
    OK(ferry_launch(queue, axpy, 1,
                    FERRY_ARGS(ferry_inout(y, 16), ferry_in(x, 16), ferry_f32(0.5F), ferry_i32(2)),
                    NULL));
    OK(ferry_finish(queue));
    HOLDS(y[0] == 10.5 && y[1] == 21);
}

Test(cpu, a_function_of_a_shared_object_is_a_kernel_with_no_compiler_at_hand)
{
    require_libc_kernels();
    setenv("FERRY_CC", "no-such-compiler", 1);
    check_axpy(scratch_built(TEST_PLAIN_OBJECT));
}

Test(cpu, a_shared_object_is_found_from_the_callers_present_folder)
{
    require_libc_kernels();
    size_t bytes;
    const char *object = scratch_read(scratch_built(TEST_PLAIN_OBJECT), &bytes);
    scratch_file("my maths.so", object, bytes);
    EQUAL(chdir(scratch_path(".")), 0);
    check_axpy("my maths.so");
}

Test(cpu, what_is_wrong_with_a_shared_object_is_named)
{
    require_libc_kernels();
    ferry_kernel *kernel;
    GIVES(FERRY_UNAVAILABLE,
          ferry_kernel_load(device, scratch_built(TEST_PLAIN_OBJECT), "gemm", &kernel));
    ERROR_SAYS("gemm");
    GIVES(FERRY_INVALID,
          ferry_kernel_load(device, scratch_built(TEST_PLAIN_OBJECT), NULL, &kernel));
    GIVES(FERRY_UNAVAILABLE, ferry_kernel_load(device, scratch_path("absent.so"), "f", &kernel));
    ERROR_SAYS("absent.so");
    HOLDS(ferry_kernel_load(device, scratch_text("text.so", "no object"), "f", &kernel));
    ERROR_SAYS("text.so");
    check_axpy(scratch_built(TEST_PLAIN_OBJECT));
}

Test(cpu, what_a_kernel_prints_has_appeared_when_the_wait_returns)
{
    require_libc_kernels();
    require_this_rank("its kernels print to the server's stdout");
    const char *path = scratch_text("stdout", "");
    int file = open(path, O_WRONLY);
    EQUAL(dup2(file, STDOUT_FILENO), STDOUT_FILENO);
    reopen(NULL);

    ferry_signal done;
    OK(ferry_launch(queue, libc_kernel(device, "say"), 1, FERRY_ARGS(ferry_i32(42)), &done));
    OK(ferry_wait(done, FERRY_FOREVER));
    CONTAINS(scratch_read(path, NULL), "the kernel says 42");
}

/* On `host` the kernel shares the caller's Fortran units, which are flushed only at exit. */
Test(cpu, what_a_fortran_kernel_prints_in_a_worker_has_appeared_when_the_wait_returns)
{
    require(FERRY_ISOLATED);
    require_this_rank("its kernels print to the server's stdout");
    const char *source = scratch_text("say.f90", "subroutine say() bind(c)\nprint *, 42\nend\n");
    const char *object = scratch_text("say.so", ""), *path = scratch_text("stdout", "");
    const char *words[] = {TEST_GFORTRAN, "-shared", "-fPIC", source, "-o", object, NULL};
    pid_t compiler;
    int status;
    if (**words == '\0')
        cr_skip_test("ferry was built without gfortran");
    EQUAL(posix_spawnp(&compiler, *words, NULL, NULL, (char **)words, environ), 0);
    HOLDS(waitpid(compiler, &status, 0) == compiler && status == 0);
    EQUAL(dup2(open(path, O_WRONLY), STDOUT_FILENO), STDOUT_FILENO);
    reopen(NULL);

    ferry_kernel *say;
    OK(ferry_kernel_load(device, object, "say", &say));
    OK(ferry_launch(queue, say, 1, NULL, 0, NULL));
    OK(ferry_finish(queue));
    CONTAINS(scratch_read(path, NULL), "42");
}

Test(cpu, kernels_run_in_the_process_that_the_device_names)
{
    int64_t pid = 0;
    OK(ferry_launch(queue, libc_kernel(device, "own_pid"), 1, FERRY_ARGS(ferry_out(&pid, 8)),
                    NULL));
    OK(ferry_finish(queue));
    ferry_device_info info = device_info(device);
    EQUAL(pid, info.pid);
    EQUAL(pid != getpid(), (info.features & FERRY_ISOLATED) || device_is_remote());
}

Test(cpu, a_kernel_can_be_loaded_while_another_runs)
{
    require_libc_kernels();
    struct gate *gate = hold_device(device, new_queue(device), NULL);
    gate_open_when_blocked(gate);
    check_axpy(scratch_built(TEST_PLAIN_OBJECT));
}

/* Builds a shared object whose kernel `k` stores the value of an expression. */
static const char *shared_object(const char *name, const char *value)
{
    const char *source = scratch_text(
        "object.c", scratch_format("static int count; void k(int *out) { *out = %s; }", value));
    const char *path = scratch_path(name);
    /* NOLINTNEXTLINE(cert-env33-c): the line is this file's own. */
    EQUAL(
        system(scratch_format("\"${FERRY_CC:-cc}\" -O1 -shared -fPIC '%s' -o '%s'", source, path)),
        0);
    return path;
}

static ferry_kernel *instance_of(const char *path, uint64_t instance)
{
    ferry_kernel *kernel;
    OK(ferry_kernel_create(
        device, SIZED(ferry_kernel_options, .path = path, .name = "k", .instance = instance),
        &kernel));
    return kernel;
}

Test(cpu, a_rebuilt_shared_object_is_a_new_kernel_and_the_old_one_lives_on)
{
    require_libc_kernels();
    ferry_kernel *before = instance_of(shared_object("k.so", "1"), 0);
    ferry_kernel *after = instance_of(shared_object("k.so", "2"), 0);
    EQUAL(result_of(queue, after), 2);
    EQUAL(result_of(queue, before), 1);

    ferry_device *other = open_device(NULL);
    OK(ferry_kernel_load(other, shared_object("k.so", "3"), "k", &after));
    EQUAL(result_of(new_queue(other), after), 3);
}

Test(cpu, a_shared_object_that_was_overwritten_in_place_runs_its_new_code)
{
    require_libc_kernels();
    size_t bytes;
    const char *path = shared_object("k.so", "1");
    const char *newer = scratch_read(shared_object("newer.so", "2"), &bytes);
    EQUAL(result_of(queue, instance_of(path, 0)), 1);
    int file = open(path, O_WRONLY);
    EQUAL(write(file, newer, bytes), (ssize_t)bytes);
    close(file);
    EQUAL(result_of(queue, instance_of(path, 0)), 2);
}

Test(cpu, a_kernel_keeps_its_code_when_its_shared_object_is_copied_over)
{
    require_libc_kernels();
    size_t bytes;
    const char *newer = scratch_read(shared_object("newer.so", "2"), &bytes);
    const char *path = shared_object("k.so", "1");
    ferry_kernel *old = instance_of(path, 0);
    int file = open(path, O_WRONLY | O_TRUNC);
    EQUAL(write(file, newer, bytes), (ssize_t)bytes);
    close(file);
    EQUAL(result_of(queue, old), 1);
    OK(ferry_kernel_unload(old));
    EQUAL(result_of(queue, instance_of(path, 0)), 2);
}

Test(cpu, each_device_has_its_own_statics_of_a_shared_object)
{
    require_libc_kernels();
    const char *path = shared_object("k.so", "++count");
    EQUAL(result_of(queue, instance_of(path, 0)), 1);
    ferry_device *other = open_device(NULL);
    ferry_kernel *kernel;
    OK(ferry_kernel_load(other, path, "k", &kernel));
    EQUAL(result_of(new_queue(other), kernel), 1);
}

Test(cpu, on_host_a_shared_object_that_the_application_has_loaded_shares_its_statics)
{
    require_libc_kernels();
    const char *path = shared_object("k.so", "++count");
    void *own = dlopen(path, RTLD_NOW), (*k)(int *);
    HOLDS(own != NULL);
    *(void **)&k = dlsym(own, "k");
    k(&(int){0});
    EQUAL(result_of(queue, instance_of(path, 0)), device_info(device).pid == getpid() ? 2 : 1);
    dlclose(own);
}

Test(cpu, each_instance_of_a_shared_object_has_its_own_statics)
{
    require_libc_kernels();
    const char *path = shared_object("k.so", "++count");
    for (uint64_t i = 0; i < 6; i++)
        EQUAL(result_of(queue, instance_of(path, i % 3)), 1 + i / 3);

    ferry_kernel_info info = {.struct_size = sizeof info};
    OK(ferry_kernel_describe(instance_of(path, 0), &info));
    EQUAL(info.has_statics, 1);
    OK(ferry_kernel_describe(instance_of(shared_object("plain.so", "1"), 0), &info));
    EQUAL(info.has_statics, 0);
}

/* Builds a shared object whose kernel counts up from `start`. The counter has a unique symbol, as
 * GCC gives to the variables of C++ templates. */
static const char *object_with_a_unique_symbol(const char *name, int start)
{
    return shared_object(
        name, scratch_format("({ __asm__(\".pushsection .data; .globl n; .balign 4; n: .long %d; "
                             ".size n, 4; .type n, %%gnu_unique_object; .popsection\"); "
                             "extern int n; ++n; })",
                             start));
}

Test(cpu, the_unique_variables_of_cxx_belong_to_one_file_instance_and_build)
{
    require_libc_kernels();
    const char *path = object_with_a_unique_symbol("k.so", 10);
    ferry_kernel *first = instance_of(path, 0);
    EQUAL(result_of(queue, first), 11);
    EQUAL(result_of(queue, instance_of(path, 1)), 11);
    OK(ferry_kernel_unload(first));
    EQUAL(result_of(queue, instance_of(path, 0)), 11);
    EQUAL(result_of(queue, instance_of(object_with_a_unique_symbol("k.so", 20), 0)), 21);
    EQUAL(result_of(queue, instance_of(object_with_a_unique_symbol("other.so", 30), 0)), 31);
    reopen(NULL);
    EQUAL(result_of(queue, instance_of(scratch_path("other.so"), 0)), 31);
}

Test(cpu, more_modules_take_no_more_descriptors_and_unloaded_ones_leave_nothing)
{
    require_libc_kernels();
    const char *path = shared_object("k.so", "++count");
    const char *process = scratch_format("/proc/%d", (int)device_info(device).pid);
    const char *descriptors = scratch_format("%s/fd", process);
    ferry_kernel *kernels[64];
    EQUAL(result_of(queue, instance_of(path, 0)), 1);
    size_t at_start = count_entries(descriptors), half_way = 0;
    for (size_t i = 0; i < COUNT(kernels); i++) {
        kernels[i] = instance_of(path, i + 1);
        EQUAL(result_of(queue, kernels[i]), 1);
        half_way = i == COUNT(kernels) / 2 ? count_entries(descriptors) : half_way;
    }
    EQUAL(count_entries(descriptors), half_way);
    for (size_t i = 0; i < COUNT(kernels); i++)
        OK(ferry_kernel_unload(kernels[i]));
    EQUAL(count_entries(descriptors), at_start);
}

static void check_own_settings(void)
{
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    EQUAL(sigismember(&mask, SIGUSR2), 0);
    EQUAL(fegetround(), FE_TONEAREST);
    volatile double least_normal = 0x1p-1022, quarter = least_normal / 4;
    HOLDS(quarter * 4 == least_normal);
}

Test(cpu, constructors_and_destructors_leave_the_callers_thread_as_it_was)
{
    require_libc_kernels();
    setenv("FERRY_CFLAGS", "-ffast-math", 1);
    ferry_kernel *kernel;
    OK(ferry_kernel_build(device,
                          "#include <ferry/kernel.h>\n#include <fenv.h>\n#include <signal.h>\n"
                          "__attribute__((constructor, destructor)) static void meddle(void)\n"
                          "{ sigset_t set; sigemptyset(&set); sigaddset(&set, SIGUSR2);\n"
                          "  sigprocmask(SIG_BLOCK, &set, 0); fesetround(FE_UPWARD); }\n"
                          "FERRY_KERNEL void k(void) {}\n",
                          NULL, &kernel));
    check_own_settings();
    OK(ferry_kernel_unload(kernel));
    check_own_settings();
}
