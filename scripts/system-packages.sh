#!/bin/sh
# Install what Qt and the viewer's tests need on Linux, if it is missing. Other systems need nothing.
set -eu

[ "$(uname)" = Linux ] || exit 0
if ! command -v apt-get > /dev/null; then
    echo "Without apt, install Xvfb, Mesa and Qt 6's xcb libraries yourself if the viewer does not start." >&2
    exit 0
fi

packages="xvfb xauth libgl1 libegl1 libgl1-mesa-dri libglx-mesa0 libglib2.0-0 libdbus-1-3 libfontconfig1
fonts-dejavu-core libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0
libxcb-render-util0 libxcb-shape0 libxcb-xfixes0"
"${PYTHON:-python3}" -c "import ensurepip" 2> /dev/null || packages="$packages python3-venv"

missing=""
for package in $packages; do
    # Newer Debian and Ubuntu add t64 to some names.
    dpkg-query --show --showformat '${db:Status-Status}\n' "$package" "${package}t64" 2> /dev/null |
        grep -qx installed || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing:$missing" >&2
[ "$(id -u)" = 0 ] && as_root="" || as_root=sudo
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
