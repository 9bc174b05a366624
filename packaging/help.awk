# Prints `make help` from the makefiles' "## NAME: TEXT" lines. A NAME that has an = is a variable.
/^## / {
    colon = index($0, ": ")
    name = substr($0, 4, colon - 4)
    line = sprintf("  %-34s %s\n", name, substr($0, colon + 2))
    if (name ~ /=/)
        variables = variables line
    else
        targets = targets line
}
END { printf "Targets:\n%s\nVariables:\n%s", targets, variables }
