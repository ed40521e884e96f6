# shellcheck shell=bash
# Set-up that the other scripts share. Sourcing it moves to the repository's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# install_packages PACKAGE...: installs those Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian. Assuming that you have the equivalents of: $*" >&2
    return
  fi
  local package missing=() sudo=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing with apt-get: ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  # One broken third-party source fails the update, but need not fail the installation.
  "${sudo[@]}" apt-get update -qq || true
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# is_current FOLDER INPUTS: whether an environment was made from these inputs, at this path.
is_current() { [[ $PWD$2 == "$(cat "$1/made-from" 2>/dev/null)" ]]; }

# make_tools: installs scripts/requirements.txt into .venv-tools/.
make_tools() {
  local python inputs
  python=$(find_python 3.15)
  inputs=$python$(<scripts/requirements.txt)
  is_current .venv-tools "$inputs" && return
  "$python" -m venv --clear .venv-tools
  .venv-tools/bin/pip install --quiet --disable-pip-version-check -r scripts/requirements.txt
  echo "$PWD$inputs" >.venv-tools/made-from
}

# find_python VERSION: prints that interpreter's path. One that the machine lacks is installed from
# conda-forge.
find_python() {
  "python$1" -c 'import sys; print(sys._base_executable)' 2>/dev/null && return
  local folder=$PWD/.cache/python$1
  if [[ ! -x $folder/bin/python ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "This needs Python $1: install python$1, or micromamba to fetch it." >&2
      return 1
    fi
    micromamba create --quiet --yes --prefix "$folder" --override-channels -c conda-forge \
      "python=$1" >&2 || return
  fi
  echo "$folder/bin/python"
}

# make_venv VERSION: installs tests/requirements/VERSION.txt into .venv-VERSION/.
make_venv() {
  local folder=.venv-$1 requirements=tests/requirements/$1.txt python inputs
  python=$(find_python "$1")
  inputs=$python$(<"$requirements")
  is_current "$folder" "$inputs" && return

  echo "Installing $requirements into $folder/"
  make_tools
  .venv-tools/bin/uv venv --quiet --clear --no-project --python "$python" "$folder"
  .venv-tools/bin/uv pip install --quiet --system-certs --python "$folder" -r "$requirements"
  echo "$PWD$inputs" >"$folder/made-from"
}

# Clang's flag for using the standard library of the default GCC, wherever that is installed.
gcc_library_flag() {
  echo "--gcc-install-dir=$(dirname "$(realpath "$(g++ -print-libgcc-file-name)")")"
}

# build_sanitized address|thread|fuzzer TARGET...: builds with Clang into build-NAME/. `address` is
# ASan with UBSan, and `fuzzer` adds libFuzzer's instrumentation to those.
build_sanitized() {
  local name=$1
  local -A sanitizers=(
    [address]="address,undefined" [thread]=thread [fuzzer]="address,undefined,fuzzer-no-link")
  install_packages clang-22 libclang-rt-22-dev llvm-22
  CC=clang-22 CXX=clang++-22 CXXFLAGS=$(gcc_library_flag) PHASOR_BUILD=build-$name \
    scripts/build "-DPHASOR_SANITIZE=${sanitizers[$name]:?is no sanitizer}" "${@:2}"
}
