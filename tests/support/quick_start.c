/* Takes the place of libgit2, which Criterion needs only for the diffs of <criterion/new/assert.h>.
 * Every test is a process, and would load it, a dozen libraries behind it and the system's
 * certificates: half of a short test's time. */
#pragma GCC visibility push(default)

int git_libgit2_init(void)
{
    return 1;
}

int git_libgit2_shutdown(void)
{
    return 0;
}

int git_diff_buffers(void)
{
    return -1;
}

#pragma GCC visibility pop
