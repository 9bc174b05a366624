#!/bin/sh
# Usage: bundle.sh
# Prints the page as one HTML file. The JavaScript modules are joined into one script, in the order
# of their imports, so no two modules may define the same top-level name. The page's content
# security policy names that script by its hash, so no other script can run.
set -eu
cd "$(dirname "$0")"

modules=$(awk -F '"' '/from "\.\/.*";$/ { print substr($2, 3), FILENAME }' [a-z]*.js | tsort)

module() {
    echo
    # shellcheck disable=SC2086 # the list is split on purpose
    awk '/^import / { skipping = 1 }
         skipping { skipping = !/;$/; next }
         { sub(/^export /, ""); print }' $modules
}

hash=$(
    for byte in $(module | sha256sum | cut -c -64 | sed 's/../0x& /g'); do
        printf '%b' "\\0$(printf %o "$byte")"
    done | base64
)

while IFS= read -r line; do
    case $line in
    '<!-- styles -->') echo '<style>' && cat ./*.css && echo '</style>' ;;
    '<!-- scripts -->') printf '<script type="module">' && module && echo '</script>' ;;
    *SCRIPT_HASH*) printf '%s\n' "${line%%SCRIPT_HASH*}$hash${line#*SCRIPT_HASH}" ;;
    *) printf '%s\n' "$line" ;;
    esac
done <index.html
