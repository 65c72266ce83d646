#!/bin/sh
# Prints the checkout's version: its tag, or else the chart's version and the commit.
set -eu
cd "$(dirname "$0")/.."

git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null && exit

chart=$(awk '$1 == "version:" { gsub(/"/, "", $2); print $2 }' charts/crdguard/Chart.yaml)
commit=$(git describe --always --dirty --exclude '*' 2>/dev/null) || commit=
echo "v$chart-dev${commit:+.g$commit}"
