/* Cleaning and quoting labels. */
#include "async/profile/label.h"

#include "pool/base/error.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

/* Replaces control characters with `?`. That includes U+0080 to U+009F, which a terminal also
 * obeys. */
static void hide_controls(unsigned char *text, bool ascii_only)
{
    for (; *text; text++) {
        if (text[0] == 0xc2 && text[1] >= 0x80 && text[1] < 0xa0)
            text[0] = text[1] = '?';
        if (*text < ' ' || *text == 0x7f || (ascii_only && *text > 0x7f))
            *text = '?';
    }
}

ferry_status label_init(struct label *label, const char *text, const char *kind, unsigned number)
{
    *label = (struct label){0};
    char *copy;
    if ((text && *text ? asprintf(&copy, "%s", text) : asprintf(&copy, "%s %u", kind, number)) < 0)
        return fail_heap();
    label->text = copy;
    hide_controls((unsigned char *)copy, false);
    json_t *string = json_string(copy);
    if (!string) { /* it is not UTF-8 */
        hide_controls((unsigned char *)copy, true);
        string = json_string(copy);
    }
    /* json_dumps() is avoided, because it uses whatever allocator the application has set. */
    size_t size = json_dumpb(string, NULL, 0, JSON_ENCODE_ANY);
    if (size > 0 && (label->quoted = calloc(size + 1, 1)))
        json_dumpb(string, label->quoted, size, JSON_ENCODE_ANY);
    json_decref(string);
    return label->quoted ? FERRY_OK : fail_heap();
}

void label_release(struct label *label)
{
    free(label->text);
    free(label->quoted);
}
