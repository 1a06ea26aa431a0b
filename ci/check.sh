#!/usr/bin/env bash
# Runs the gates, cheapest first, and stops at the first that fails.
set -euo pipefail
cd "$(dirname "$0")/.."

for target in lint sim test; do
    echo "== make $target"
    started=$SECONDS
    make "$target"
    echo "== make $target took $((SECONDS - started)) s"
done
