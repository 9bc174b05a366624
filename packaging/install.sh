#!/bin/sh
# Usage: install.sh install BUILD | uninstall
# Installs gtrace in $DESTDIR$PREFIX, or removes it. Run from the top of the repository.
set -eu
action=$1
root=${DESTDIR:-}$PREFIX
root=${root:-/}
# Expand the ~ in `make PREFIX=~/.local`, which bash does but other shells do not.
case $root in
/*) ;;
\~ | \~/*) root=$HOME${root#?} ;;
\~*)
    echo "$root is not expanded here. Give the whole path." >&2
    exit 1
    ;;
*) root=$PWD/$root ;;
esac
library=$root/lib/libgtrace.so
umask 022

# put MODE DIRECTORY FILE...
# `install` replaces a file instead of writing into it, so a program that has the old library loaded
# keeps running.
put() {
    mode=$1
    directory=$root/$2
    shift 2
    mkdir -p "$directory"
    install -m "$mode" "$@" "$directory"
}

update_loader() {
    if [ -z "${DESTDIR:-}" ] && [ "$(id -u)" -eq 0 ]; then
        PATH=$PATH:/sbin:/usr/sbin ldconfig || true
    fi
}

# Asks the dynamic loader whether LD_PRELOAD=libgtrace.so, with no path, gives the installed library.
loader_finds_library() {
    found=$(LD_LIBRARY_PATH='' LD_TRACE_LOADED_OBJECTS=1 LD_PRELOAD=libgtrace.so "$root/bin/gtrace" \
        2>/dev/null | sed -n 's/^[[:space:]]*libgtrace\.so => \(.*\) (0x.*/\1/p')
    [ -n "$found" ] && [ "$(readlink -f "$found")" = "$(readlink -f "$library")" ]
}

install_files() {
    # The pages are not made in the build directory, where sudo would leave files owned by root.
    pages=$(mktemp -d)
    trap 'rm -rf "$pages"' EXIT
    put 755 bin "$1/gtrace"
    put 644 lib "$1/libgtrace.so"
    if "$1/gtrace" --version >/dev/null; then
        packaging/manual.sh "$1/gtrace" "$pages"
        put 644 share/man/man1 "$pages"/*
    else
        echo 'The manual pages are left out: they come from the help, and this gtrace does not run here.'
    fi
    put 644 share/bash-completion/completions packaging/completion/gtrace
    put 644 share/doc/gtrace README.md LICENSE NOTICE.md
    put 644 share/doc/gtrace/docs docs/*
    put 644 share/doc/gtrace/examples examples/gtrace.rules.yml
    update_loader
    echo "Installed gtrace in $root."
    if [ -z "${DESTDIR:-}" ] && ! loader_finds_library; then
        echo "The loader does not look there. gtrace record works as it is, but" \
            "LD_PRELOAD=libgtrace.so needs $root/lib in LD_LIBRARY_PATH."
    fi
}

uninstall_files() {
    if [ ! -e "$root/bin/gtrace" ] && [ ! -e "$library" ]; then
        echo "gtrace is not installed in $root. Give the PREFIX that it was installed with." >&2
        exit 1
    fi
    rm -f "$root/bin/gtrace" "$library" "$root/share/bash-completion/completions/gtrace"
    # Another program may have a page named gtrace-*.1, so only pages with our header are removed.
    for page in "$root"/share/man/man1/gtrace.1 "$root"/share/man/man1/gtrace-*.1; do
        ! grep -qs '^\.TH .* "gtrace [0-9]' "$page" || rm "$page"
    done
    # lib/gtrace exists if the tarball was unpacked here.
    rm -rf "$root/share/doc/gtrace" "$root/lib/gtrace"
    update_loader
    echo "Removed gtrace from $root."
}

"${action}_files" "${2:-}"
