#!/bin/sh
# Makes .venv/ with everything that the controller, the checks and the lab need.
set -eu
cd "$(dirname "$0")/.."

say() { printf 'setup: %s\n' "$*" >&2; }

apt_install() {
    if ! command -v apt-get >/dev/null; then
        say "$* is missing. Install it with this system's package manager, then run make again."
        exit 1
    fi
    as_root=""
    [ "$(id -u)" = 0 ] || as_root=sudo
    say "installing $* with apt-get${as_root:+, through sudo}"
    $as_root apt-get update -qq || say "some package lists could not be refreshed; trying with the others"
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq -o DPkg::Lock::Timeout=600 "$@"
}

find_python() {
    for candidate in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    return 1
}

make_venv() {
    # Debian and Ubuntu package ensurepip separately.
    "$1" -c 'import ensurepip' 2>/dev/null ||
        apt_install "$("$1" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')"
    "$1" -m venv "$2"
}

command -v ssh >/dev/null || apt_install openssh-client
command -v python3 >/dev/null || apt_install python3

if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
    if python=$(find_python); then
        make_venv "$python" .venv
    else
        say "found no Python 3.11 or later; getting 3.12 with uv"
        scratch=$(mktemp -d)
        trap 'rm -rf "$scratch"' EXIT
        make_venv python3 "$scratch"
        "$scratch/bin/python" -m pip install --quiet uv
        "$scratch/bin/uv" venv --seed --allow-existing --python 3.12 .venv
    fi
fi

say "installing sparkrig and its tools into .venv/"
.venv/bin/python -m pip install --quiet --editable . --requirement requirements-dev.txt
say "done. Next: . .venv/bin/activate"
