#!/usr/bin/env bash
# Installs Goldwire as its users do, from a wheel and from a git URL, each into a clean venv outside
# the checkout. The git URL gives the last commit.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
python=$checkout/.venv/bin/python

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$python" -m build --wheel --no-isolation --outdir "$scratch" >/dev/null
cp -r examples tests/data/rxe/rc_write.pcap "$scratch"
cd "$scratch"
export XDG_CACHE_HOME=$scratch/cache

install() {
    venv/bin/pip install --quiet --constraint "$checkout/requirements.lock" "$1"
}

run_flow() {
    venv/bin/goldwire flow examples/vxlan.rules \
        --in 1=examples/tenant.pcap --in 0=examples/uplink.pcap "$@" >/dev/null
}

check_plain() {
    "$python" -m venv --clear venv
    install "goldwire @ $1"
    if venv/bin/pip list 2>/dev/null | grep -iE 'cocotb|scapy'; then
        echo "The plain install brought in the packages above." >&2
        exit 1
    fi
    venv/bin/python examples/rdma_write.py | grep SUCCESS >/dev/null
    venv/bin/goldwire check rc_write.pcap >/dev/null
    run_flow --out model
    echo "plain install from $2: passed"
}

check_with_simulator() {
    install "goldwire[sim] @ $1"
    run_flow --out rtl --rtl
    diff -r model rtl
    echo "[sim] install from $2: passed"
}

# Both use the one venv path, so that the second finds the simulator that the first built.
check() {
    rm -rf model rtl
    check_plain "$@"
    check_with_simulator "$@"
}

check "file://$(echo "$scratch"/*.whl)" "a wheel"
check "git+file://$checkout" "a git URL"
