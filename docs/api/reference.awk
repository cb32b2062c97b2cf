# Writes all that headers.awk has read as one page of Markdown.

END {
    print "# Reference\n"
    print "This page is made from the headers in [`include/`](../include) by"
    print "`docs/api/generate > docs/reference/api.md`. An installation has the same as man"
    print "pages: `man libferry`, and one for each name, such as `man ferry_launch`.\n"

    print "| section | declares |\n|---|---|"
    for (s = 1; s <= sections; s++) {
        names = ""
        for (i = 1; i <= total; i++)
            if (section[i] == s)
                names = names " " link(name[i])
        print "| [" section_title[s] "](#" slug(section_title[s]) ") |" names " |"
    }
    print ""

    for (s = 1; s <= sections; s++) {
        print "## " section_title[s] "\n"
        current = slug(section_title[s])
        print_prose(section_text[s])
        for (i = 1; i <= total; i++) {
            if (section[i] != s)
                continue
            print "### " heading_of[i] "\n"
            current = anchor[name[i]]
            print_declaration(i)
        }
    }
    exit failed
}
