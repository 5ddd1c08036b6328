#!/usr/bin/env bash
# Installs a .deb in a new minimal Debian root that has no Python, and smoke-tests it there.
# Run as root, with debootstrap and xvfb installed: minimal_root.sh PACKAGE.deb [MIRROR]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(mktemp -d)
trap 'umount "$root/proc" 2>/dev/null; rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

debootstrap --variant=minbase "${SUITE:-bookworm}" "$root" ${2:+"$2"} >/dev/null
cp "$1" "$root/tmp/lossworks.deb"
mount -t proc proc "$root/proc"
chroot "$root" env DEBIAN_FRONTEND=noninteractive sh -c \
    'apt-get update -qq && apt-get install -y -qq --no-install-recommends /tmp/lossworks.deb' >/dev/null
if compgen -G "$root/usr/bin/python*"; then
    echo "The root has Python." >&2
    exit 1
fi
grep -q '\*\.lossworks' "$root/usr/share/mime/globs2"

# As a user who cannot write to the installed files, and on a real X server.
mkdir -m 777 "$root/tmp/work"
cd "$here/../.."
xvfb-run --auto-servernum --server-args="-screen 0 1366x768x24 -ac" python3 -m installer.smoke "$root/tmp/work" \
    chroot --userspec=nobody:nogroup "$root" env --chdir=/tmp/work HOME=/tmp/work LANG=C.UTF-8 /usr/bin/lossworks
