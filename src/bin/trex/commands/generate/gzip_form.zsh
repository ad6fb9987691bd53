
# With no command, the flags and files are those of compress.
_trex() {
    local -a named=(@COMMANDS@)
    local ret=1
    if (( CURRENT == 2 )) && [[ $PREFIX != -* ]]; then
        _trex_named_commands && ret=0
        _files && ret=0
        return ret
    fi
    if (( ! $named[(Ie)$words[2]] )); then
        words=("$words[1]" compress "${(@)words[2,-1]}")
        (( CURRENT += 1 ))
    fi
    _trex_named "$@"
}

if [[ $funcstack[1] == _trex ]]; then
    _trex "$@"
else
    compdef _trex trex
fi
