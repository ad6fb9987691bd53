
# Where this offers nothing, bash completes file names.
_trex_gzip_form() {
    COMPREPLY=()
    if [[ $2 == -* ]]; then
        _trex "$@"
    elif [[ $COMP_CWORD == 2 && $3 == generate ]]; then
        COMPREPLY=($(compgen -W "@GENERATED@" -- "$2"))
    elif [[ $COMP_CWORD == 1 ]] && COMPREPLY=($(compgen -W "@COMMANDS@" -- "$2")); then
        local file
        while IFS= read -r file; do
            COMPREPLY+=("$file")
        done < <(compgen -f -- "$2")
    fi
}

complete -F _trex_gzip_form -o filenames -o bashdefault -o default trex
