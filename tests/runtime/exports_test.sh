#!/usr/bin/env bash
# exports_test.sh LIBRARY HEADER: the library exports the functions that the header declares, and nothing else.
set -euo pipefail
exported=$(nm --dynamic --defined-only "$1" | awk '{print $3}' | sort)
declared=$(grep -oE 'gemmsmith_[a-z_]+\(' "$2" | tr -d '(' | sort -u)
diff <(echo "$exported") <(echo "$declared")
