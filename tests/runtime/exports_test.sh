#!/usr/bin/env bash
# exports_test.sh LIBRARY HEADER: the library exports the functions that the header declares, and nothing else, and
# needs no static thread-local storage.
set -euo pipefail
exported=$(nm --dynamic --defined-only "$1" | awk '$2 != "A" {sub(/@@GEMMSMITH_.*/, "", $3); print $3}' | sort)
declared=$(grep -oE 'gemmsmith_[a-z_]+\(' "$2" | tr -d '(' | sort -u)
diff <(echo "$exported") <(echo "$declared")
if readelf --dynamic "$1" | grep STATIC_TLS; then exit 1; fi # dlopen could fail for lack of room
