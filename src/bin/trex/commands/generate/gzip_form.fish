
# Only the first word can be a command. With none, the flags are those of compress.
function __fish_trex_needs_command
    test (count (commandline -opc)) -eq 1
end

function __fish_trex_using_subcommand
    set -l words (commandline -opc)
    set -q words[2]; or return 1
    contains -- $words[2] @COMMANDS@; or set words[2] compress
    contains -- $words[2] $argv
end

complete -c trex -n "__fish_trex_using_subcommand generate" -f -a "@GENERATED@"
