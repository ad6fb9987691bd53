# Types `trex LINE`, Tab and Enter into a shell on a terminal, and prints the last word that trex got.
# Takes the shell and then the lines. The completions are in this folder, and the files in `files`.
shell=$1
shift
export HOME=$PWD TERM=dumb
unset ZDOTDIR XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME INPUTRC
record='trex() { printf "%s\n" "${@: -1}" >>~/got; }'
case $shell in
    bash) start='bash --norc -i' setup="$record; . ~/trex.bash" ;;
    zsh) start='zsh -fi' setup="$record; fpath=(~ \$fpath); autoload compinit; compinit -u -D" ;;
    fish) start='fish -i' setup='function trex; echo $argv[-1] >>~/got; end; source ~/trex.fish' ;;
esac

# Without these, fish first makes completions from every man page.
mkdir -p ~/{.local/share,.cache}/fish/generated_completions
: >~/got
cd files
zmodload zsh/zpty
zpty terminal timeout --foreground -s KILL 60 $start
zpty -w terminal $setup
for line; do
    zpty -w terminal "trex $line"$'\t'
done
zpty -w terminal exit
zpty -r terminal >/dev/null
cat ~/got
