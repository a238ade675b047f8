#!/usr/bin/env bash
# Runs pytest in the first Python that has it and NumPy. The user's own comes first: it may have PyTorch or CuPy.
# Exit status 77 tells ctest that nothing could be run.
root=$(dirname "${BASH_SOURCE[0]}")/../..
for python in python3 "$root/.venv/bin/python" /usr/bin/python3; do
  "$python" -c 'import numpy, pytest' 2>/dev/null || continue
  "$python" -B -m pytest -q -rs "$@"
  status=$?
  exit $((status == 5 ? 77 : status)) # 5: the whole file skipped itself
done
echo "No Python here has both NumPy and pytest"
exit 77
