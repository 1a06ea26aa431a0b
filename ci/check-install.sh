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
cp -r examples firmware/examples/rdma.c tests/data/rxe/rc_write.pcap "$scratch"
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
    venv/bin/python -m goldwire.firmware rdma.c >/dev/null
    run_flow --out model
    echo "plain install from $2: passed"
}

check_with_simulator() {
    install "goldwire[sim] @ $1"
    run_flow --out rtl --rtl
    diff -r model rtl
    echo "[sim] install from $2: passed"
}

check_conformance_kit() {
    venv/bin/python examples/responder/run.py | grep -E '^[1-9][0-9]* passed, 0 failed, .* 0 not run'
    while read -r bug test; do
        if venv/bin/python examples/responder/run.py --bug "$bug" --test "$test" >kit.log 2>&1 ||
            ! grep -qx "FAIL $test" kit.log; then
            cat kit.log
            echo "The planted bug $bug did not fail $test." >&2
            exit 1
        fi
    done <<'BUGS'
icrc-skips-pad responder_icrc_covers_pad
replay-closes-write responder_duplicate_read_inside_write
ack-names-read responder_ack_never_stands_for_read
msn-per-packet responder_msn_counts_messages
address-wraps responder_address_overflow_write
BUGS
    echo "conformance kit from a wheel: passed"
}

# Both use the one venv path, so that the second finds the simulator that the first built.
check() {
    rm -rf model rtl
    check_plain "$@"
    check_with_simulator "$@"
}

check "file://$(echo "$scratch"/*.whl)" "a wheel"
check_conformance_kit
# The pip of Python 3.11 refuses a git URL without a host.
check "git+file://localhost$checkout" "a git URL"
