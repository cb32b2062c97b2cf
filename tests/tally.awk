# Turns the verbose output of CTest that tests/run collects into a line for each entry, the
# output of those that failed, and a count of individual tests. An entry that reports as
# Criterion does counts as its tests, and any other as one. With `-v show_skips=1` it also prints
# the reason for each skip.
#
# Entries run side by side, so all is kept by the entry's number. 0 is what belongs to none.

function end_entry(id, entry, result, seconds,    key, part, count) {
    for (key in verdict) {
        split(key, part, SUBSEP)
        if (part[1] == id)
            count[verdict[key]]++
    }

    # A sanitizer's finding in a worker that is on its way out reaches no exit status.
    if (output[id] ~ /SUMMARY: [A-Za-z]*Sanitizer/)
        result = "failed"

    # Criterion succeeds when it has run nothing, and may fail without blaming a test.
    if (result == "skipped")
        count["skipped"] += !count["skipped"]
    else if (result == "failed" && !count["failed"])
        count["failed"]++
    else if (result == "passed" && !count["passed"] && !count["skipped"])
        count[is_criterion[id] ? "failed" : "passed"]++

    printf "%s%s: passed %d, failed %d, skipped %d (%.1f s)\n%s",
        count["failed"] ? output[id] : "", preset " " entry, count["passed"], count["failed"],
        count["skipped"], seconds, show_skips ? skips[id] : ""
    fflush()
    passed += count["passed"]
    failed += count["failed"]
    skipped += count["skipped"]
    output[0] = ""
}

/^preset / {
    preset = $2
    failed_before = failed
    split("", verdict)
    split("", output)
    split("", skips)
    split("", is_criterion)
    next
}

/^(build|ctest) ended with / {
    if ($4 != 0 && failed == failed_before)
        end_entry(0, $1, "failed")
    next
}

# "1/4 Test #1: conformance/host ....   Passed    5.02 sec"
/^ *[0-9]+\/[0-9]+ Test +#[0-9]+: / {
    id = substr($3, 2) + 0
    output[id] = output[id] $0 "\n"
    result = / Passed +[0-9.]+ sec$/ ? "passed" : /\*\*\*Skipped/ ? "skipped" : "failed"
    end_entry(id, $4, result, $(NF - 1))
    next
}

{
    # CTest puts the entry's number before each line of its output.
    id = /^[0-9]+: / ? $1 + 0 : 0
    sub(/^[0-9]+: /, "")
    test = $2
    sub(/:$/, "", test)
}

$1 == "[====]" { is_criterion[id] = 1 }
$1 == "[RUN" || /^\[====\] Running/ { next }

# How Criterion lists the tests that an entry's --filter does not select. Another entry runs them.
$1 == "[SKIP]" && /: Test is disabled$/ { next }

$1 == "[FAIL]" { verdict[id, test] = "failed" }

$1 == "[PASS]" || $1 == "[SKIP]" {
    if (verdict[id, test] != "failed")
        verdict[id, test] = $1 == "[PASS]" ? "passed" : "skipped"
    if ($1 == "[SKIP]")
        skips[id] = skips[id] "    skipped " substr($0, 8) "\n"
    next
}

# A leak, or a device that does not close, shows only after the test has been said to pass.
/Warning! The test `.*` (crashed|exited) during its setup or teardown/ {
    split($0, quoted, "`")
    verdict[id, quoted[2]] = "failed"
}

{ output[id] = output[id] $0 "\n" }

END {
    printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
    exit failed > 0 || passed + skipped == 0
}
