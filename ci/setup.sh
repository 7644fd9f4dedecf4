# What the scripts in this folder share. Source it from the repository's root.
# shellcheck shell=bash disable=SC2034

build_packages=(g++ cmake ninja-build libtbb-dev librapidcheck-dev libfmt-dev libcli11-dev nlohmann-json3-dev libpugixml-dev)
test_packages=(libgtest-dev libgmock-dev pkgconf)
lint_packages=(clang-format-19 clang-tidy-19 shellcheck)
full_packages=(clang-19 libclang-rt-19-dev qemu-user g++-aarch64-linux-gnu git)

# On Debian 12, installs those that are missing. Elsewhere, names them.
install_missing() {
  if ! grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; then
    echo "This is not Debian 12, so nothing is installed. You need the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Usage: configure FOLDER [CMAKE_OPTION...]     An existing folder keeps its generator.
configure() {
  CMAKE_GENERATOR=Ninja cmake -S . -B "$@"
}

# Usage: build FOLDER [TARGET...]
build() {
  cmake --build "$1" --parallel "$(nproc)" ${2:+--target "${@:2}"}
}
