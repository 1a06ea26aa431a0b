#!/usr/bin/env bash
# Installs the system packages that a Debian or Ubuntu CI machine lacks. Goldwire itself needs no
# root: ccache only shortens builds, tshark is a second opinion on the captures that we write,
# iproute2 makes the namespace for the TAP test, and the lz4 and zlib headers are for waves.
set -euo pipefail

missing=()
for program in make g++ perl git ccache tshark; do
    command -v "$program" >/dev/null || missing+=("$program")
done
command -v ip >/dev/null || missing+=(iproute2)
python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3 python3-venv libpython3-dev)
[ -f /usr/include/lz4.h ] && [ -f /usr/include/zlib.h ] || missing+=(liblz4-dev zlib1g-dev)
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" -eq 0 ] || as_root=(sudo --non-interactive "${as_root[@]}")

echo "Installing ${missing[*]} ..."
if ! { "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null; }; then
    echo "Could not install ${missing[*]}; going on, since set-up names what it really needs." >&2
fi
