#!/bin/bash
# Download the wheels that `install.sh --wheelhouse DIR` needs. Run it on any machine with a network.
#
#   firmware_config/wheelhouse.sh DIR [bookworm|trixie] [ARCHITECTURE]     defaults: trixie, aarch64
set -euo pipefail

script_directory=$(dirname "$(realpath "$0")")
output_directory=${1:?usage: wheelhouse.sh DIR [bookworm|trixie] [ARCHITECTURE]}
case ${2:-trixie} in
bookworm) python=3.11 ;;
trixie) python=3.13 ;;
*) echo "error: the system must be bookworm or trixie" >&2; exit 2 ;;
esac

python3 -m pip wheel --quiet --no-deps --wheel-dir "$output_directory" "$script_directory/.."
python3 -m pip download --quiet --dest "$output_directory" --constraint "$script_directory/constraints.txt" --only-binary=:all: \
    --python-version $python --platform=manylinux{2014,_2_{17..36}}_"${3:-aarch64}" "$output_directory"/irisedge-*.whl
