#!/usr/bin/env bash
# Writes the training text that a manifest describes under OUT_DIR/<category>/, the same on every run.
# Needs Debian bookworm among apt's sources. Installs nothing and leaves apt's configuration alone.
set -euo pipefail
export LC_ALL=C

here=$(dirname "$(realpath "$0")")
manifest=$here/manifest.tsv
if [[ $# -ge 2 && $1 == --manifest ]]; then
    manifest=$2
    shift 2
fi
[[ $# == [12] ]] || { echo "usage: $0 [--manifest FILE] OUT_DIR [CACHE_DIR]" >&2; exit 2; }
[[ ! -e $1 || -z $(ls -A "$1") ]] || { echo "$1 is not empty" >&2; exit 2; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
out=$1
cache=${2:-$work/cache}
mkdir -p "$out" "$cache"

# apt-get with package lists of its own, which also cover source packages.
private_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)" "$@" </dev/null
}

update_lists() {
    local mirror
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Label: Debian' | sed -n 1p)
    [[ $mirror ]] || { echo "apt knows no bookworm mirror: add one and run apt-get update" >&2; exit 1; }
    printf '%s %s bookworm main\n' deb "$mirror" deb-src "$mirror" >"$work/sources.list"
    mkdir -p "$work/lists/partial"
    private_apt update
}

# fetch PACKAGE VERSION: downloads into the cache, where each file is named by its SHA-256.
fetch() {
    local dir file
    [[ -d $work/lists ]] || update_lists
    dir=$(mktemp -d -p "$work")
    case $1 in
        src:*) (cd "$dir" && private_apt source --download-only --only-source --tar-only "${1#src:}=$2" >/dev/null) ;;
        *) (cd "$dir" && private_apt download "$1=$2") ;;
    esac
    for file in "$dir"/*; do mv "$file" "$cache/$(sha256sum <"$file" | cut -c1-64)"; done
}

tail -n +2 "$manifest" | cut -f1-3 | sort -u | while read -r package version sha256; do
    [[ -f $cache/$sha256 ]] || fetch "$package" "$version"
    sha256sum --check --quiet <<<"$sha256  $cache/$sha256" || { echo "$package: wrong checksum" >&2; exit 1; }
    mkdir "$work/$sha256"
    case $package in
        src:*) tar -xf "$cache/$sha256" -C "$work/$sha256" --strip-components=1 ;;
        *) dpkg-deb -x "$cache/$sha256" "$work/$sha256" ;;
    esac
done

perl "$here/pick.pl" "$manifest" "$work" "$out"
