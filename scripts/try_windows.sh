#!/usr/bin/env bash
# Try what is committed with a real Windows Python, under Wine. It takes about twenty minutes.
#   scripts/try_windows.sh [FOLDER]    a folder that is named is kept, so a second run is quicker
# Wine is not Windows: it allows long paths, and lets a mapped file be deleted.
set -euo pipefail
repo="$(cd "$(dirname "$0")/.." && pwd)"
scratch="$(realpath "${1:-$(mktemp -d)}")"
mkdir -p "$scratch"
[ $# -gt 0 ] || trap 'wineserver --kill; rm -rf "$scratch"' EXIT
source "$repo/scripts/windows_under_wine.sh"

# Too deep for torch's longest path, with letters that Windows-1252 misreads or lacks.
clone="$scratch/Users/Łukasz Núñez/OneDrive - University/Documents/Language models/derail"
if [ -d "$clone" ]; then git -C "$clone" pull --quiet; else git clone --quiet "$repo" "$clone"; fi
cd "$clone"

windows "$scratch/python/python.exe" start.py setup
venv="$(echo "$WINEPREFIX"/drive_c/users/*/AppData/Local/Derail/*)"
longest="$(cd "$WINEPREFIX/drive_c" && find "${venv#*drive_c/}" | wc --max-line-length)"
echo "The longest installed path has $((longest + 3)) characters, and Windows allows 259."
((longest + 3 <= 259))

rm -rf "$clone/course"
windows "$venv/Scripts/python.exe" scripts/student_journey.py course
windows "$scratch/python/python.exe" start.py test --quick
echo "== windows: ok"
