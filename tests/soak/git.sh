#!/bin/sh
# Git, but a call that a trap in traps.py is set for first waits until the trap lets it go.
for wanted in "@TRAPS@"/*/git; do
    trap=${wanted%/git}
    read -r number session project <"$wanted" || continue
    case "$PWD $GIT_DIR $*" in *"$session"* | *"$project"*) ;; *) continue ;; esac
    echo >>"$trap/calls"
    while read -r _; do number=$((number - 1)); done <"$trap/calls"
    if [ "$number" -le 0 ] && [ ! -e "$trap/sprung" ]; then
        echo "{\"session\": \"$session\"}" >"$trap/sprung"
        flock --shared "$trap/lock" true
    fi
done </dev/null >/dev/null 2>&1
exec /usr/bin/git "$@"
