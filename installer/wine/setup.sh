# Sourced by wine.sh: Windows Python, and a Wine prefix in which it runs. Each part is made once, and kept in $CACHE.

export WINEDEBUG=-all
# Wine's own C runtime and OpenMP give other figures than Microsoft's, which come with the Python.
export WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=;ucrtbase,vcomp140=n,b;mscms=n"
# Debian's `wine` complains at each start when the 32-bit half is missing, and nothing here needs that half.
WINE=$(PATH=$PATH:/usr/lib/wine command -v wine64 || command -v wine)

# Windows Python needs real pipes: it fails on a file, and a plain `| cat` waits for Wine's services to end.
on_wine() {
    "$WINE" "$@" < <(:) > >(cat) 2>&1
}

windows_path() {
    echo "Z:${1//\//\\}"
}

# conda_package FOLDER PACKAGE
conda_package() {
    if [ ! -e "$1/ready" ]; then
        rm -rf "$1"
        micromamba create --quiet --yes --prefix "$1" --platform win-64 --override-channels --channel conda-forge "$2"
        # Only a name that differs from Lib by its case, which Wine might find first.
        rm -rf "$1/lib"
        touch "$1/ready"
    fi
}

# windows_python NAME OPTIONS...: $CACHE/NAME/python.exe, with the locked dependencies that `uv export OPTIONS` lists.
windows_python() {
    local folder=$CACHE/$1 requirements
    shift
    requirements=$(uv export --quiet --project "$ROOT" --frozen --no-hashes --no-header --no-emit-project --no-default-groups "$@")
    conda_package "$folder" python=3.11
    if [ "$requirements" != "$(cat "$folder/requirements.txt" 2>/dev/null)" ]; then
        rm -rf "$folder/Lib/site-packages"
        uv pip install --quiet --python-platform windows --python-version 3.11 --no-deps \
            --target "$folder/Lib/site-packages" --requirements - <<<"$requirements"
        echo "$requirements" >"$folder/requirements.txt"
    fi
}

# $CACHE/linux/bin/python, with the same dependencies.
linux_python() {
    UV_PROJECT_ENVIRONMENT=$CACHE/linux VIRTUAL_ENV='' \
        uv sync --quiet --project "$ROOT" --python 3.11 --frozen --no-default-groups --no-install-project
}

# What Windows has in system32 and Wine 8 lacks. None of it goes into a package.
system_libraries() {
    local python=$1 folder=$CACHE/system32 version
    if [ -e "$folder/icuuc.dll" ]; then
        return
    fi
    conda_package "$CACHE/icu" icu
    mkdir -p "$folder"
    cp "$python/ucrtbase.dll" "$CACHE"/icu/Library/bin/icu{uc,dt}[0-9]*.dll "$folder"
    x86_64-w64-mingw32-gcc -shared -o "$folder/bcryptprimitives.dll" "$HERE/wine/bcryptprimitives.c" -ladvapi32
    x86_64-w64-mingw32-gcc -shared -o "$folder/mscms.dll" "$HERE/wine/mscms.c"
    # Qt calls ICU's functions by their plain names, and conda-forge's build adds its version to each.
    version=$(basename "$folder"/icuuc[0-9]*.dll | tr -dc 0-9)
    {
        echo EXPORTS
        x86_64-w64-mingw32-objdump -p "$python/Lib/site-packages/PySide6/Qt6Core.dll" |
            grep -oE '\b(ucnv|UCNV)_\w+' | sort -u | sed "s/.*/& = icuuc$version.&_$version/"
    } >"$folder/icuuc.def"
    x86_64-w64-mingw32-gcc -shared -o "$folder/icuuc.dll" "$folder/icuuc.def"
}

# use_prefix NAME: makes $CACHE/NAME the Windows that later commands run on.
use_prefix() {
    export WINEPREFIX=$CACHE/$1
    if [ ! -e "$WINEPREFIX/ready" ]; then
        WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=" on_wine wineboot --init
        WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=" on_wine winecfg -v win10
        # Wine names Tahoma as the system's font, but Qt finds it only if it is listed here.
        on_wine reg add 'HKLM\Software\Microsoft\Windows NT\CurrentVersion\Fonts' /f /v 'Tahoma (TrueType)' \
            /d "$(windows_path /usr/share/wine/fonts/tahoma.ttf)" >/dev/null
        wineserver --wait
        cp "$CACHE"/system32/*.dll "$WINEPREFIX/drive_c/windows/system32"
        # The tests read fonts from this folder alone.
        cp /usr/share/fonts/truetype/dejavu/DejaVuSans{,-Bold}.ttf "$WINEPREFIX/drive_c/windows/Fonts"
        touch "$WINEPREFIX/ready"
    fi
}

# A screen that nobody sees, until this script ends.
start_display() {
    local number
    exec {display}< <(exec Xvfb -displayfd 1 -screen 0 1366x768x24 2>/dev/null)
    # shellcheck disable=SC2064
    trap "wineserver --kill || true; kill $!" EXIT
    read -r -u "$display" number
    export DISPLAY=:$number
}
