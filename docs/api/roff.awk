# Turns Markdown into man pages. A line "# name(N) summary" begins the file manN/name.N. It knows
# headings, paragraphs, lists, tables, blocks of code, and code, bold and links within a line.

function put(line) {
    print line >page
}

# Text as it is, which roff would otherwise take for requests, hyphens or typographic quotes.
function literal(text,    escaped, letter) {
    while (match(text, /[-\\'`~^]/)) {
        letter = substr(text, RSTART, 1)
        escaped = escaped substr(text, 1, RSTART - 1) escapes[letter]
        text = substr(text, RSTART + 1)
    }
    return escaped text
}

function put_text(line) {
    put((line ~ /^[.']/ ? "\\&" : "") line)
}

# A link to another page of the manual keeps that page's path.
function unlink(text,    plain, target) {
    while (match(text, /\[[^]]*\]\([^)]*\)/)) {
        plain = plain substr(text, 1, RSTART - 1)
        split(substr(text, RSTART + 1, RLENGTH - 2), target, /\]\(/)
        text = substr(text, RSTART + RLENGTH)
        sub(/#.*/, "", target[2])
        if (target[1] == target[2])
            plain = plain "docs/" target[2]
        else if (target[2] != "")
            plain = plain target[1] " (" (target[2] ~ /^http/ ? "" : "docs/") target[2] ")"
        else
            plain = plain target[1]
    }
    return plain text
}

function font() {
    return is_code || is_bold ? "\\fB" : "\\fR"
}

# A span of code or bold may go on in the next line, so `is_code` and `is_bold` last.
function styled(text,    spans, count, i, result) {
    count = split(unlink(text), spans, "`")
    for (i = 1; i <= count; i++) {
        if (i > 1) {
            is_code = !is_code
            result = result font()
        }
        if (is_code)
            spans[i] = literal(spans[i])
        while (!is_code && match(spans[i], /\*\*/)) {
            is_bold = !is_bold
            spans[i] = substr(spans[i], 1, RSTART - 1) font() substr(spans[i], RSTART + 2)
        }
        result = result spans[i]
    }
    return result
}

function split_row(cells,    row, count, i) {
    row = $0
    gsub(/\\\|/, "\001", row)
    gsub(/^\| *| *\|$/, "", row)
    count = split(row, cells, / *\| */)
    for (i = 1; i <= count; i++)
        gsub(/\001/, "|", cells[i])
    return count
}

# A row is a paragraph under its first cell: its meaning, then each other column by its name.
function put_row(    cells, count, i, text) {
    count = split_row(cells)
    for (i = 2; i <= count; i++) {
        if (cells[i] == "")
            continue
        if (columns == 2 || heads[i] == "meaning")
            text = "\n.br\n\\&" styled(cells[i]) text
        else
            text = text "\n.br\n\\&" styled(heads[i] ": " cells[i])
    }
    put(".TP\n\\&" styled(cells[1]) substr(text, length("\n.br") + 1))
}

BEGIN {
    escapes["-"] = "\\-"
    escapes["\\"] = "\\e"
    escapes["'"] = "\\(aq"
    escapes["`"] = "\\(ga"
    escapes["~"] = "\\(ti"
    escapes["^"] = "\\(ha"
}

state == "code" && /^ *```/ {
    put(".EE")
    if (is_indented)
        put(".RE")
    state = ""
    next
}

state == "code" { put_text(literal(substr($0, margin))); next }

/^ *```/ {
    margin = index($0, "`")
    is_indented = state != "heading"
    if (is_indented)
        put(".PP\n.RS 4")
    put(".EX")
    state = "code"
    next
}

/^# / {
    close(page)
    split($2, title, /[()]/)
    page = "man" title[2] "/" title[1] "." title[2]
    put(".TH " title[1] " " title[2] " \"\" \"ferry " version "\" \"ferry manual\"")
    put(".nr HY 0\n.nh\n.ad l\n.SH NAME") # names are never hyphenated
    sub(/^# [^ ]+ /, "")
    gsub(/`/, "")
    put(title[1] " \\- " $0)
    next
}

/^###? / {
    request = $1 == "##" ? ".SH " : ".SS "
    gsub(/^#+ |`/, "")
    put(request (request == ".SH " ? toupper($0) : $0))
    state = "heading"
    next
}

/^$/ {
    if (state != "heading")
        state = ""
    next
}

/^\|[-|: ]+$/ { next }
/^\|/ && state == "table" { put_row(); next }
/^\|/ { columns = split_row(heads); state = "table"; next }

{
    if (sub(/^- /, ""))
        put(".IP \\(bu 2")
    else if (state != "paragraph" && state != "heading")
        put(".PP")
    sub(/^ +/, "")
    put_text(styled($0))
    state = "paragraph"
}
