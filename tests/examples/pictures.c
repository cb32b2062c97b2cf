/* The script that draws the manual's trace, on the trace of a real run. */
#include "support/shell.h"

#define PICTURES "'" TEST_SOURCE_DIR "/docs/pictures'/"
#define DRAW "/usr/bin/python3 " PICTURES "draw_trace.py "

SHELL_SUITE(pictures);

/* The picture begins with the read of the middle chunk, and this span reaches past the end. So it
 * has three bars for each of four chunks, and perhaps the last moment of an earlier write. */
Test(pictures, the_trace_has_a_bar_for_each_step_from_the_middle_on)
{
    PRINTS("head -c 8000 /dev/urandom > in; FERRY_TRACE='a<b.json' '" TEST_COMMAND
           "' stream " PICTURES "soft_clip.c --in-item 2 --chunk 500 --depth 1 -i in -o out",
           "");
    PRINTS(DRAW "soft_clip 200000 'a<b.json' > a.svg", "");
    PRINTS("grep -c '<rect class=\"c' a.svg | grep -cx '1[23]'", "1\n");
    CONTAINS(scratch_read("a.svg", NULL), ">a&lt;b: 8 chunks in ");
    EXITS(DRAW "fir 1 'a<b.json'", 1, "0 of 'fir'");
}
