#!/usr/bin/env bash
# sanitized_compiler.sh CLANG ARGUMENT...: as CXX, it makes the host device compile kernels with ASan and UBSan.
# Without optimisation they compile several times as quickly, and no access is left out.
exec "$@" -O0 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all -fuse-ld=lld
