# Turns PTX that was written by hand into C++ for prelude.hpp. It knows loads, stores, branches and
# integer arithmetic; anything else becomes an #error. Every register is 64 bits wide.

function trim(text) {
    gsub(/^[ \t\r]+|[ \t\r]+$/, "", text)
    return text
}

function identifier(name) {
    gsub(/[%$]/, "_", name)
    return "ptx" name
}

function c_type(type,    bits) {
    if (type == "pred")
        return "bool"
    bits = substr(type, 2)
    if (type !~ /^[bus](8|16|32|64)$/)
        known = 0
    return (type ~ /^s/ ? "__INT" : "__UINT") bits "_TYPE__"
}

function value(operand, type) {
    if (operand ~ /^%n?(tid|ctaid)\./)
        operand = special[substr(operand, 2, length(operand) - 3)] substr(operand, length(operand) - 1)
    else if (operand !~ /^-?[0-9]/)
        operand = identifier(operand)
    return "(" c_type(type) ")(" operand ")"
}

function assign(register, type, expression) {
    return identifier(register) " = (" c_type(type) ")(" expression ");"
}

# A load or a store of `count` registers, of which the first is operand `first`.
function access(address, first, count, type, is_store,    parts, text, i, element) {
    split(address, parts, "+")
    text = (operation ~ /\.param\./ ? "(U)packed + " offset[trim(parts[1])] \
                                    : value(trim(parts[1]), "u64")) " + " (parts[2] + 0)
    text = "{ auto *at = (" c_type(type) " *)mock_aligned(" text ", " count * substr(type, 2) / 8 ");"
    for (i = 0; i < count; i++) {
        element = "at[" i "]"
        text = text (is_store ? element " = " value(o[first + i], type) ";" \
                              : assign(o[first + i], type, element))
    }
    return text "}"
}

function instruction(text,    count, words, w, name, type, wide, a, b, i) {
    operation = text
    sub(/[ \t].*/, "", operation)
    text = substr(text, length(operation) + 1)
    gsub(/[][{}]/, "", text)
    count = split(text, o, ",")
    for (i = 1; i <= count; i++)
        o[i] = trim(o[i])
    words = split(operation, w, ".")
    name = w[1]
    type = w[words]

    if (name == "ret" || name == "exit")
        return "return;"
    if (name == "trap")
        return "__trap();"
    if (name == "bra")
        return "goto " identifier(o[1]) ";"
    if (operation ~ /\.(shared|local|const|hi|sat|cc)\./)
        known = 0
    if (name == "ld" || name == "st") {
        sub(/^f/, "b", type)
        return name == "ld" ? access(o[count], 1, count - 1, type, 0) \
                            : access(o[1], 2, count - 1, type, 1)
    }
    a = value(o[2], type)
    b = value(o[3], name ~ /^sh[lr]$/ ? "u32" : type)
    wide = w[2] == "wide" ? substr(type, 1, 1) 2 * substr(type, 2) : type
    if ((name == "mov" || name == "cvta") && count == 2)
        return assign(o[1], type, a)
    if (name == "cvt" && words == 3)
        return assign(o[1], w[2], a)
    if (name == "setp" && words == 3 && w[2] in sign)
        return assign(o[1], "pred", a sign[w[2]] b)
    if (name == "selp")
        return assign(o[1], type, identifier(o[4]) " ? " a " : " b)
    if (name == "min" || name == "max")
        return assign(o[1], type, name "(" a ", " b ")")
    if (name == "mad")
        return assign(o[1], wide, "(" c_type(wide) ")" a " * " b " + " value(o[4], wide))
    if (name in sign)
        return assign(o[1], wide, "(" c_type(wide) ")" a sign[name] b)
    known = 0
}

function begin_entry(text,    name, count, parameters, words, w, i, bytes, at) {
    sub(/.*\.entry[ \t]+/, "", text)
    name = text
    sub(/[ \t(].*/, "", name)
    sub(/^[^(]*\(?/, "", text)
    sub(/\).*/, "", text)
    count = split(trim(text), parameters, ",")
    for (i = 1; i <= count; i++) {
        words = split(parameters[i], w, " ")
        bytes = substr(w[2], 3) / 8
        if (bytes < 1) {
            print "#error the mock driver cannot translate: " parameters[i]
            continue
        }
        at = int((at + bytes - 1) / bytes) * bytes
        offset[w[words]] = at
        at += bytes
    }
    print "MOCK_EXPORT void mock_entry_" name "(const unsigned char *packed) {"
}

function declare(text,    count, names, parts, i, j) {
    sub(/^\.reg[ \t]+[^ \t]+/, "", text)
    count = split(text, names, ",")
    for (i = 1; i <= count; i++)
        if (split(trim(names[i]), parts, "<") == 1)
            print "U " identifier(parts[1]) ";"
        else
            for (j = 0; j < parts[2] + 0; j++)
                print "U " identifier(parts[1]) j ";"
}

function statement(text,    guard, code) {
    for (text = trim(text); ; text = trim(substr(text, RLENGTH + 1))) {
        if (match(text, /^[{}]/))
            print substr(text, 1, 1)
        else if (match(text, /^[$A-Za-z0-9_]+:/))
            print identifier(substr(text, 1, RLENGTH - 1)) ":;"
        else if (text ~ /^\.(visible[ \t]+\.)?entry/ && match(text, /^[^{]*[{]/))
            begin_entry(substr(text, 1, RLENGTH - 1))
        else
            break
    }
    if (text ~ /^\.reg/)
        return declare(text)
    if (text == "" || text ~ /^\.pragma/)
        return
    if (match(text, /^@!?[^ \t]+/)) {
        guard = substr(text, 2, RLENGTH - 1)
        text = trim(substr(text, RLENGTH + 1))
        guard = "if (" (sub(/^!/, "", guard) ? "!" : "") identifier(guard) ") "
    }
    known = 1
    code = instruction(text)
    print (known ? guard code : "#error the mock driver cannot translate: " text)
}

BEGIN {
    count = split("add + sub - mul * div / rem % and & or | xor ^ shl << shr >> " \
                  "eq == ne != lt < le <= gt > ge >= lo < ls <= hi > hs >=", pairs, " ")
    for (i = 1; i < count; i += 2)
        sign[pairs[i]] = " " pairs[i + 1] " "
    special["tid"] = "threadIdx"
    special["ntid"] = "blockDim"
    special["ctaid"] = "blockIdx"
    special["nctaid"] = "gridDim"
    print "typedef unsigned long long U;"
}

!/^[ \t]*\.(version|target|address_size)/ {
    sub(/\/\/.*/, "")
    all = all " " $0
}

END {
    while ((i = index(all, "/*")) && (count = index(substr(all, i + 2), "*/")))
        all = substr(all, 1, i - 1) " " substr(all, i + count + 3)
    count = split(all, statements, ";")
    for (i = 1; i <= count; i++)
        statement(statements[i])
}
