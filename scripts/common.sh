# shellcheck shell=bash
# Set-up that the other scripts share. Sourcing it moves to the repository's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# install_packages PACKAGE...: installs those Debian or Ubuntu packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Assuming that you have the equivalents of: $*" >&2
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

# make_venv FOLDER REQUIREMENTS: a virtual environment, kept until the requirements, the Python
# version or its own path changes.
make_venv() {
  local folder=$1 requirements=$2 wanted
  install_packages python3 python3-venv
  wanted=$(pwd && python3 --version && cat "$requirements")
  [[ $wanted != "$(cat "$folder/made-from" 2>/dev/null)" ]] || return 0

  echo "Installing $requirements into $folder/"
  python3 -m venv --clear "$folder"
  "$folder/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
    --requirement "$requirements"
  echo "$wanted" >"$folder/made-from"
}

# build_sanitized address|thread TARGET...: builds with Clang into build-NAME/. The first is ASan with
# UBSan, and is instrumented for libFuzzer too, so that the tests and the fuzzer share one build.
build_sanitized() {
  local name=$1 version=
  local -A sanitizers=([address]="address,undefined,fuzzer-no-link" [thread]=thread)
  # Debian 12's default Clang, 14, cannot compile the standard library's ranges.
  if grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then version=-22; fi
  install_packages "clang$version" "libclang-rt$version-dev" "llvm$version"
  CC=clang$version CXX=clang++$version PHASOR_BUILD=build-$name \
    scripts/build "-DPHASOR_SANITIZE=${sanitizers[$name]:?is no sanitizer}" "${@:2}"
}
