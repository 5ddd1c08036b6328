#!/usr/bin/env bash
# Tests and builds for Windows, on Debian 12 under Wine. docs/installing.md lists what it needs.
#   wine.sh test [ARGUMENTS]   runs pytest, with those arguments
#   wine.sh package [--quick]  builds setup.exe and the portable zip into dist/, and checks both. --quick does not compress
#   wine.sh check              checks the last packages again
set -euo pipefail
HERE=$(cd "$(dirname "$0")" && pwd)
ROOT=$(dirname "$HERE")
CACHE=${LOSSWORKS_WINE:-${TMPDIR:-/tmp}/lossworks-wine}
# shellcheck source=installer/wine/setup.sh
source "$HERE/wine/setup.sh"

# enter_copy NAME: works in a copy of the project, which edits made meanwhile do not disturb.
enter_copy() {
    local copy=$CACHE/$1
    rm -rf "$copy"
    mkdir -p "$copy"
    git -C "$ROOT" ls-files -z --cached --others --exclude-standard |
        tar -C "$ROOT" --null --files-from - --ignore-failed-read -c | tar -C "$copy" -x
    # The tests on real data look beside the project.
    ln -sfn "$ROOT/../shared" "$CACHE/shared"
    cd "$copy"
}

run_tests() {
    # Without Dask, which the packages leave out too. Its local cluster hangs under Wine.
    windows_python test --group test
    system_libraries "$CACHE/test"
    use_prefix tools
    enter_copy tested
    # The kernels outlive the copy.
    NUMBA_CACHE_DIR=$(windows_path "$CACHE/kernels") on_wine "$CACHE/test/python.exe" -u -m pytest -n0 "$@"
}

freeze() {
    windows_python freeze --group freeze
    system_libraries "$CACHE/freeze"
    use_prefix tools
    enter_copy built
    WINEPATH=$(windows_path "$CACHE/freeze/Library/bin") on_wine "$CACHE/freeze/python.exe" installer/build.py --only-freeze
    # PyInstaller takes libraries from wherever it finds them, and Wine's would not load on Windows.
    if grep -rlE --include='*.dll' 'Wine (builtin|placeholder) DLL' dist/lossworks ||
        find dist/lossworks | grep -iE '/(icu[^/]*|mscms|bcryptprimitives)\.dll$'; then
        echo "Those libraries are for Wine, and must not be in the package." >&2
        exit 1
    fi
}

pack() {
    cd "$CACHE/built"
    linux_python
    "$CACHE/linux/bin/python" installer/build.py --only-pack win32 "$@"
    mkdir -p "$ROOT/dist"
    cp dist/*-setup.exe dist/*-portable.zip "$ROOT/dist"
}

check_packages() {
    local work=$CACHE/checked
    rm -rf "$work" "$CACHE/fresh"
    mkdir -p "$work/linux" "$work/windows"
    cd "$CACHE/built"
    echo "On Linux, from the same source:"
    linux_python
    "$CACHE/linux/bin/python" -m installer.smoke --figures-only "$work/linux" "$CACHE/linux/bin/python" "$PWD/main.py"
    echo "Under Wine, installed in a fresh prefix:"
    start_display
    use_prefix fresh
    on_wine "$CACHE/freeze/python.exe" -u -m installer.check_windows dist ../checked/windows --linux ../checked/linux/figures.json
}

case ${1:-} in
test) run_tests "${@:2}" ;;
package)
    freeze
    pack "${@:2}"
    check_packages
    ;;
check) check_packages ;;
*) sed -n '2,5s/^# //p' "$0" >&2; exit 2 ;;
esac
