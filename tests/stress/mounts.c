/* Mounts a tmpfs in a mount namespace of the test's own. */
#include "mounts.h"

#include "support/fixture.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>

void mount_own(const char *folder, size_t bytes)
{
    /* Without the second step, the mount could spread to the namespace that this one came from. */
    if (unshare(CLONE_NEWNS) != 0 || mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("none", folder, "tmpfs", 0, scratch_format("size=%zu,mode=700", bytes)) != 0)
        cr_skip_test("it needs a mount namespace of its own: %s", strerror(errno));
}
