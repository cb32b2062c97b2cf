# Reads the public headers, and writes their parts as Markdown for reference.awk and pages.awk.
#
# A header's first comment begins a section, whose title is the variable `title`, and so does a
# comment of the form "---- Title ----". Any other comment is the contract of the declaration
# right under it, and its first sentence is the summary. Within a comment, " - " begins an item
# and four blanks begin code. A declaration or a field without a comment is an error, and so is
# a name of ferry's that no header declares.

function complain(message) {
    print message >"/dev/stderr"
    failed = 1
}

function trim(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

function slug(heading) {
    gsub(/[^A-Za-z0-9_ -]/, "", heading)
    gsub(/ /, "-", heading)
    return tolower(heading)
}

# ---- Reading ----

function add_section(heading, text,    lines, count, i) {
    sections++
    section_title[sections] = heading
    section_text[sections] = text

    # Kernels' macros and the environment's variables are defined by an item of a list.
    count = split(text, lines, "\n")
    for (i = 1; i <= count; i++)
        if (match(lines[i], /^ - \$?FERRY_[A-Z_]+/))
            anchor[substr(lines[i], 4, RLENGTH - 3)] = slug(heading)
}

function add_declaration(what, called) {
    total++
    kind[total] = what
    name[total] = called
    section[total] = sections
    header[total] = substr(FILENAME, match(FILENAME, /ferry(\/[a-z]+)?\.h$/))
    contract[total] = comment
    if (comment == "")
        complain(FILENAME ":" FNR ": " called " has no contract")
    comment = ""

    # Anchors ignore case, and a macro may differ from a function in nothing else.
    heading_of[total] = what == "macro" ? called " (macro)" : called
    anchor[called] = slug(heading_of[total])
    declared[called] = total
}

# The names that one line of a struct or an enum declares.
function names_in(line,    parts, count, i, names) {
    if (match(line, /\(\*[a-z_]+\)/))
        return "`" substr(line, RSTART + 2, RLENGTH - 3) "`"
    sub(/( =.*)?[,;]?$/, "", line)
    count = split(line, parts, ",")
    for (i = 1; i <= count; i++) {
        gsub(/^.*[ *]|\[.*/, "", parts[i])
        names = names (i > 1 ? ", " : "") "`" parts[i] "`"
        if (parts[i] ~ /^FERRY_/) {
            anchor[parts[i]] = anchor[name[total]]
            declared[parts[i]] = total
        }
    }
    return names
}

function add_field(line) {
    if (match(line, / *\/\* .* \*\/$/)) {
        comment = substr(line, RSTART, RLENGTH - 3)
        sub(/^ *\/\* /, "", comment)
        line = substr(line, 1, RSTART - 1)
    }
    code[total] = code[total] fold(line) "\n"
    if (comment != "") {
        field_names[total, ++fields[total]] = names_in(line)
        gsub(/\n/, " ", comment)
        field_text[total, fields[total]] = comment
    } else if (line !~ / (struct_size|id|tick|opaque\[[0-9]+\]);$/) {
        complain(FILENAME ":" FNR ": " names_in(line) " has no contract")
    }
    comment = ""
}

# Breaks a declaration between its parameters, so that it fits a man page.
function fold(line,    indent, folded, cut) {
    indent = sprintf("%" (match(line, /[^ ]/) + 3) "s", "")
    while (length(line) > 71) {
        cut = substr(line, 1, 71)
        sub(/, ?[^,]*$/, ",", cut)
        if (cut !~ /,$/)
            break
        folded = folded cut "\n"
        line = indent substr(line, length(cut) + 2)
    }
    return folded line
}

function end_comment(    heading) {
    sub(/\n+$/, "", comment)
    if (match(comment, /^---- .* ----/)) {
        heading = substr(comment, 6, RLENGTH - 10)
        add_section(heading, substr(comment, RLENGTH + 1))
    } else if (is_first_comment) {
        sub(/^ferry: [^\n]*/, "", comment)
        add_section(title, comment)
    } else {
        return
    }
    is_first_comment = 0
    comment = ""
}

FNR == 1 { is_first_comment = 1 }

/^#ifdef __cplusplus/, /^#(else|endif)/ { next }

in_comment || /^ *\/\*/ {
    if (!in_comment)
        comment = ""
    in_comment = !sub(/ \*\/$/, "")
    sub(/^ *\/?\* ?/, "")
    comment = comment $0 "\n"
    if (!in_comment)
        end_comment()
    next
}

/^$/ { comment = ""; next }

in_type && /^}/ { code[total] = code[total] $0; in_type = 0; next }
in_type { add_field($0); next }

in_macro { in_macro = /\\$/; next }

/^#define FERRY_[A-Z_]+[ (]/ {
    match($0, /FERRY_[A-Z_]+/)
    add_declaration("macro", substr($0, RSTART, RLENGTH))
    match($0, /^#define [A-Z_]+(\([^)]*\)| [0-9]+$)?/)
    code[total] = substr($0, 1, RLENGTH)
    in_macro = /\\$/
    next
}

/^(typedef )?(struct|enum) ferry_/ {
    match($0, /ferry_[a-z_]+/)
    add_declaration("type", substr($0, RSTART, RLENGTH))
    in_type = /\{$/
    code[total] = $0 (in_type ? "\n" : "")
    next
}

prototype != "" || /^(FERRY_MUST_CHECK|[a-z].*ferry_)/ {
    prototype = trim(prototype " " trim($0))
    if (!/;$/)
        next
    match(prototype, /ferry_[a-z0-9_]+\(/)
    add_declaration("function", substr(prototype, RSTART, RLENGTH - 1))
    code[total] = (sub(/^FERRY_MUST_CHECK /, "", prototype) ? "FERRY_MUST_CHECK\n" : "")
    code[total] = code[total] fold(prototype)
    prototype = ""
}

# ---- Writing ----

# A name of ferry's as a link, unless it is that of `current`. Adds it to `mentioned`.
function link(token,    called) {
    called = token
    sub(/\(.*/, "", called)
    if (!(called in anchor))
        complain("a comment mentions " called ", which no header declares")
    if (called in declared)
        mentioned[declared[called]] = 1
    return anchor[called] == current ? "`" token "`" : "[`" token "`](#" anchor[called] ")"
}

# Sets the names of functions and headers as code. It goes word by word, since mawk does not always
# find the leftmost match of a pattern with alternatives.
function inline(text,    marked, size) {
    for (; text != ""; text = substr(text, size + 1)) {
        if (match(text, /^\$?(ferry|FERRY)_[A-Za-z0-9_]+(\([a-z, ]*\))?/)) {
            size = RLENGTH
            marked = marked link(substr(text, 1, size))
        } else if (match(text, /^<[a-z\/]+\.h>/) || match(text, /^[A-Za-z_]+\(\)/)) {
            size = RLENGTH
            marked = marked "`" substr(text, 1, size) "`"
        } else {
            size = match(text, /^`[^`]*`/) || match(text, /^[A-Za-z_]+/) ? RLENGTH : 1
            marked = marked substr(text, 1, size)
        }
    }
    return marked
}

function summary(i,    text) {
    text = contract[i] " "
    gsub(/\n/, " ", text)
    return substr(text, 1, index(text, ". ") - 1)
}

function print_prose(text,    lines, count, i, block, indent) {
    count = split(text, lines, "\n")
    for (i = 1; i <= count; i++) {
        if (lines[i] == "")
            continue
        if (match(lines[i], /^    +/)) {
            indent = RLENGTH > 4 ? "  " : ""
            print indent "```c"
            for (; lines[i] ~ /^    /; i++)
                print indent substr(lines[i], RLENGTH + 1)
            print indent "```\n"
            i--
            continue
        }
        block = trim(lines[i])
        while (lines[i + 1] ~ /^(   )?[^ ]/)
            block = block " " trim(lines[++i])
        print inline(block) (block ~ /^- / && lines[i + 1] ~ /^ - / ? "" : "\n")
    }
}

function print_fields(i,    j) {
    if (!fields[i])
        return
    print "| " (code[i] ~ /^(typedef )?enum/ ? "value" : "field") " | meaning |\n|---|---|"
    for (j = 1; j <= fields[i]; j++)
        print "| " field_names[i, j] " | " inline(field_text[i, j]) " |"
    print ""
}

function print_declaration(i) {
    print "```c\n" code[i] "\n```\n"
    print_prose(contract[i])
    print_fields(i)
}

# The declarations of a section, each with its summary.
function print_index(s,    i, has_rows, text) {
    for (i = 1; i <= total; i++) {
        if (section[i] != s)
            continue
        if (!has_rows++)
            print "| name | summary |\n|---|---|"
        text = inline(summary(i))
        print "| " link(name[i] (kind[i] == "function" ? "()" : "")) " | " text " |"
    }
    if (has_rows)
        print ""
}
