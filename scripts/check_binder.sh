#!/usr/bin/env bash
# Checks repo2docker's plan, and runs the notebooks on what binder/requirements.txt installs.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

.venv-binder/bin/repo2docker --no-build --user-id 1000 --user-name jovyan . > "$scratch/plan" 2>&1
grep -q 'binder/requirements.txt' "$scratch/plan"
grep -q 'python=3.12' "$scratch/plan"

# Binder's image brings the kernel; here nbconvert and ipykernel stand in for that.
.venv-uv/bin/uv venv -q -p 3.12 "$scratch/env"
.venv-uv/bin/uv pip install -q -p "$scratch/env" -r binder/requirements.txt nbconvert ipykernel
cp -r notebooks "$scratch/notebooks"
cd "$scratch/notebooks"
PATH="$scratch/env/bin:$PATH" jupyter nbconvert --execute --inplace ./*.ipynb
