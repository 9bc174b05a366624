# Turns a --help text into a manual page. In the text, an option or a command is an indented line.
# Its description follows after two spaces, or on the next lines with a deeper indent.
function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/\^/, "\\(ha", text)
    return "\\&" text
}

function unindented(text) {
    sub(/^ +/, "", text)
    return text
}

function enter(heading) {
    if (section != heading)
        print ".SH " heading
    section = heading
}

BEGIN {
    printf ".TH %s 1 \"\" \"gtrace %s\"\n.nh\n.ad l\n", toupper(name), version
    printf ".SH NAME\n%s \\- %s\n", name, summary
}

NR == 1 || (section == "SYNOPSIS" && /^ /) {
    enter("SYNOPSIS")
    sub(/^usage:/, "")
    print escaped(unindented($0)) "\n.br"
    next
}

/^Examples:/ {
    enter("EXAMPLES")
    print ".nf"
    next
}

section == "EXAMPLES" {
    print escaped(unindented($0))
    next
}

/^$/ {
    after = "gap"
    next
}

/^[^ ]/ {
    enter("DESCRIPTION")
    if (after == "gap" || after == "item")
        print ".PP"
    print escaped($0)
    after = "text"
    next
}

/^       / {
    print escaped(unindented($0))
    next
}

{
    term = unindented($0)
    meaning = ""
    if (match(term, /  +/)) {
        meaning = substr(term, RSTART + RLENGTH)
        term = substr(term, 1, RSTART - 1)
    }
    print ".TP\n\\fB" escaped(term) "\\fR"
    if (meaning != "")
        print escaped(meaning)
    after = "item"
}

END {
    print ".fi"
}
