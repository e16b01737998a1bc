#!/usr/bin/env bash
# Gradescope runs this once, as root, to build its image.
set -euo pipefail
umask 022
home=${AUTOGRADER:-/autograder}
cd "$home"

# Submissions may run as another user. It must reach Python, and nothing of the course's.
chmod 711 .
chmod 700 source

packages=$(cat source/apt.txt)
python3 -c 'import ensurepip' 2>/dev/null || packages="python3-venv $packages"
if [ -n "$packages" ]; then
    apt-get update
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $packages
fi

python3 -m venv venv
venv/bin/python -m pip install --no-cache-dir source/*.whl -r source/requirements.txt
venv/bin/python -I -m grader.gradescope.run prepare "$home"
