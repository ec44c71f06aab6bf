# Sourced by try_windows.sh: a real Windows Python under Wine, in the folder $scratch.
# It needs micromamba, and Debian's wine, wine64 and binutils-mingw-w64-x86-64.

windows_path() { echo "Z:${1//\//\\}"; }

export WINEPREFIX="$scratch/prefix" WINEDEBUG=-all LANG=C.UTF-8
export KMP_AFFINITY=disabled # Wine cannot tell torch's OpenMP how the cores are laid out
WINEPATH="$(windows_path "$scratch/python");$(windows_path "$scratch/python/Library/bin")"
export WINEPATH
unset PYTHONDONTWRITEBYTECODE

if [ ! -e "$scratch/ready" ]; then
  # 3.11 reads a .pth file in the system's code page, as every Python before 3.12.4 does.
  micromamba create --quiet --yes --platform win-64 --prefix "$scratch/python" -c conda-forge python=3.11
  rm -rf "$scratch/python/lib" # Wine would take it for Lib
  wineboot --init
  wine winecfg -v win10

  # Wine 8 lacks the library from which packages written in Rust take their random numbers.
  printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$scratch/random.def"
  x86_64-w64-mingw32-as /dev/null -o "$scratch/empty.o"
  x86_64-w64-mingw32-ld --shared -e 0 "$scratch/empty.o" "$scratch/random.def" \
    -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
  # Microsoft's own C and C++ libraries come with that Python. NumPy needs the first. With Wine's
  # version of the second, memory is corrupted whenever torch raises an error in a parallel loop.
  cp "$scratch"/python/{ucrtbase,msvcp140*,vcruntime140*}.dll "$WINEPREFIX/drive_c/windows/system32/"
  wineserver --wait
  touch "$scratch/ready"
fi
export WINEDLLOVERRIDES='winedbg.exe=d;ucrtbase,msvcp140,vcruntime140,vcruntime140_1=n,b'

# Under Wine, Python cannot use a terminal or a plain file as its standard streams. A crash can hang.
windows() { timeout 15m wine "$@" </dev/null 2>&1 | cat; }
