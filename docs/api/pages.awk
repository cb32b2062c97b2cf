# Writes what headers.awk has read as the Markdown of man pages, for roff.awk: libferry(7), and one
# in section 3 for each declaration.

function print_overview(    s) {
    print "# libferry(7) persistent device buffers, asynchronous transfers, streaming pipelines\n"
    print "## Synopsis\n\n```\n#include <ferry.h>\n"
    print "cc program.c $(pkg-config --cflags --libs ferry)\n```\n"
    for (s = 1; s <= sections; s++) {
        print "## " section_title[s] "\n"
        print_prose(section_text[s])
        print_index(s)
    }
    print "## See also\n\n`ferry`(1), and the page in section 3 of each name in the lists above.\n"
}

# The structs that a function takes, as nobody can call it without them.
function print_structs(i,    j, count) {
    for (j = 1; j <= total; j++) {
        if (code[i] !~ "[ (]" name[j] " [*a-z]")
            continue
        mentioned[j] = 1
        if (!fields[j] || code[j] !~ /^typedef struct/)
            continue
        if (!count++)
            print "## Types\n"
        print "### " name[j] "\n"
        print_declaration(j)
    }
}

function print_page(i,    j, text) {
    split("", mentioned)
    text = summary(i)
    print "# " name[i] "(3) " tolower(substr(text, 1, 1)) substr(text, 2) "\n"
    print "## Synopsis\n\n```c\n#include <" header[i] ">\n\n" code[i] "\n```\n"
    print "## Description\n"
    print_prose(contract[i])
    print_fields(i)
    if (kind[i] == "function")
        print_structs(i)
    if (code[i] ~ /^(FERRY_MUST_CHECK\n)?ferry_status /) {
        print "## Return value\n"
        print_prose("FERRY_OK, or another ferry_status with its cause in ferry_error()." \
            (code[i] ~ /\*done\)/ ? " That tells only whether the work was accepted. How it went" \
                                    " is told by `*done`, if `done` is not NULL." : ""))
    }
    if (section_text[section[i]] != "") {
        print "## Notes\n"
        print_prose(section_text[section[i]])
    }

    print "## See also\n"
    for (j = 1; j <= total; j++)
        if (j in mentioned && j != i)
            print "`" name[j] "`(3),"
    print "`libferry`(7) for the rules of every call\n"
}

END {
    print_overview()
    for (i = 1; i <= total; i++)
        print_page(i)
    exit failed
}
