#!/usr/bin/env bash
# Fetches the fonts and words that the shipped model's generator draws with. Needs apt, npm and pip.
# A share of both goes to held_out/, which no config draws from, for synthetic test sets.
set -euo pipefail
lists=$(cd "$(dirname "$0")" && pwd)
out=$(realpath -m "${DETECTRON2_DATASETS:-datasets}/synth")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out/fonts" "$out/held_out/fonts"
cd "$work"

xargs apt-get download -qq scowl wngerman < "$lists/debian_fonts.txt"
for package in *.deb; do
    family=${package%%_*}
    dpkg-deb -x "$package" "$family"
    # The two excluded fonts draw symbols in the letters' places.
    find "$family" -type f \( -iname '*.ttf' -o -iname '*.otf' \) \
        ! -name 'D050000L*' ! -name 'StandardSymbols*' -exec install -D -t "$out/fonts/$family" {} +
done

# SCOWL's lower levels hold the commoner words, which are listed several times to be drawn more.
cd scowl/usr/share/dict/scowl
plain() { cat "$@" | grep -x '[A-Za-z]\+'; }
plain {english,american}-words.35 | awk 'NR % 20 == 0' > "$out/held_out/words.txt"
plain {english,american}-words.{10,10,10,10,10,10,20,20,20,35} english-{upper,proper-names}.{35,40,50} |
    grep -vixFf "$out/held_out/words.txt" > "$out/words.txt"

cd "$work"
python -m pip install --quiet --target python wordfreq==3.1.1 fonttools brotli
PYTHONPATH=python python "$lists/word_lists.py" "$out" wngerman/usr/share/dict/ngerman

fetch_google_font() {
    archive=$(npm pack --loglevel error "@fontsource/$2")
    mkdir -p "$1/$2"
    tar -xzf "$archive" -C "$1/$2" --strip-components=2 \
        --wildcards "package/files/$2-${3:-latin}-${4:-[3-9]}00-*.woff2"
}
export -f fetch_google_font
fetch_google_fonts() { xargs -P 4 -L 1 bash -ec 'fetch_google_font "$@"' _ "$1"; }
fetch_google_fonts "$out/fonts" < "$lists/google_fonts.txt"
fetch_google_fonts "$out/held_out/fonts" < "$lists/held_out_fonts.txt"
sed 's/$/ [47]/' "$lists/other_scripts.txt" | fetch_google_fonts "$out/fonts"
PYTHONPATH=python python "$lists/unpack_fonts.py" "$out"
