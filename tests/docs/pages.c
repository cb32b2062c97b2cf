/* The manual as a whole: its links lead somewhere, and no code in it goes untested. */
#include "support/shell.h"

#define HERE "'" TEST_SOURCE_DIR "/tests/docs'"
#define LINKS "awk -f " HERE "/markdown.awk -f " HERE "/links.awk "

SHELL_SUITE(pages);

Test(pages, every_relative_link_and_anchor_resolves)
{
    PRINTS("cd '" TEST_SOURCE_DIR "' && " LINKS "README.md $(find bench docs tests -name '*.md')",
           "");
}

Test(pages, a_broken_link_is_found)
{
    PRINTS("mkdir in", "");
    scratch_text("a.md", "# A `b()`, c\n```sh\n# d\n[x](none)\n```\n[x](#a-b-c) `[x](none)`\n");
    scratch_text("in/good.md", "[x](../a.md#a-b-c) [x](https://example.org/none)\n");
    scratch_text("in/file.md", "\n[x](good.md) [x](a.md)\n");
    scratch_text("in/anchor.md", "[x](../a.md#d)\n");
    PRINTS(LINKS "a.md in/good.md", "");
    EXITS(LINKS "a.md in/file.md", 1, "in/file.md:2: a.md: no such file");
    EXITS(LINKS "a.md in/anchor.md", 1, "in/anchor.md:1: ../a.md#d: no such anchor");
}

/* It prints the blocks that no test here names. */
Test(pages, every_block_of_c_or_fortran_is_in_a_test)
{
    PRINTS("grep -v '\\.sh$' '" BLOCKS "/names' | while read -r name; do grep -rqF \"$name\" " HERE
           " || echo \"$name\"; done",
           "");
}

Test(pages, every_block_of_shell_parses)
{
    PRINTS("for block in '" BLOCKS "'/*.sh; do bash -n \"$block\" || exit; done", "");
}
