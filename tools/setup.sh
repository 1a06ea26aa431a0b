#!/bin/sh
# Makes .venv and finds or installs Verilator, inside the checkout and without root.
set -eu
cd "$(dirname "$0")/.."

fail() {
    echo "$1" >&2
    exit 2
}

find_python() {
    for candidate in ${PYTHON:-python3 python3.13 python3.12 python3.11}; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    fail "Python 3.11 or later is missing: install it, or name it with PYTHON=/path/to/python3"
}

make_venv() {
    python=$(find_python)
    "$python" -c 'import ensurepip, venv' 2>/dev/null ||
        fail "Python's venv module is missing: install it (Debian and Ubuntu: python3-venv)"
    "$python" -m venv --clear .venv
}

install_packages() {
    echo "Installing Python packages into .venv ..."
    if ! .venv/bin/python -m pip install --constraint requirements.lock --editable '.[dev]' \
        >.venv/install.log 2>&1; then
        tail -n 5 .venv/install.log >&2
        fail "pip failed; its whole output is in .venv/install.log"
    fi
    .venv/bin/python -m find_libpython >/dev/null 2>&1 ||
        fail "cocotb needs a shared libpython: install it (Debian and Ubuntu: libpython3-dev)"
}

for program in g++ perl; do
    command -v "$program" >/dev/null || fail "$program is missing: install it with your package manager"
done

# A venv holds absolute paths, so one that was moved with its checkout is made again.
if [ "$(cat .venv/checkout 2>/dev/null)" != "$(pwd -P)" ] || [ ! -x .venv/bin/python ]; then
    make_venv
    pwd -P >.venv/checkout
fi

wanted=$(cat pyproject.toml requirements.lock | cksum)
if [ "$(cat .venv/installed 2>/dev/null)" != "$wanted" ]; then
    install_packages
    echo "$wanted" >.venv/installed
fi

.venv/bin/python -m goldwire_tb.toolchain
