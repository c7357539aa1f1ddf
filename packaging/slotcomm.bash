# Completion for slotcomm. Commands and options come from its help, so they are never out of date.
_slotcomm() {
    local current=${COMP_WORDS[COMP_CWORD]} words
    if ((COMP_CWORD == 1)); then
        words="$("$1" --help | sed -n 's/^  slotcomm \([a-z]\+\).*/\1/p') --help --version"
    elif [[ $current == -* ]]; then
        words="$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- ' \[?--?[a-z-]+' |
            tr -d ' [' | sort -u) --help"
    else
        return 0
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _slotcomm slotcomm
