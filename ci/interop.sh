#!/usr/bin/env bash
# The job against live peers, apart from ci/check.sh because it needs QEMU and Debian's archive.
# Arguments go to make, as in `ci/interop.sh TEST=model`.
set -euo pipefail
cd "$(dirname "$0")/.."

as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" -eq 0 ] || as_root=(sudo --non-interactive "${as_root[@]}")

ci/install-packages.sh
# Even if nothing is missing: the archive drops the kernel that an old list names.
"${as_root[@]}" apt-get update -qq
command -v qemu-system-x86_64 >/dev/null ||
    "${as_root[@]}" apt-get install -qq --no-install-recommends qemu-system-x86 >/dev/null

make interop "$@"
