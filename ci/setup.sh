# What the scripts in this folder share. Source it from the repository's root.
# shellcheck shell=bash disable=SC2034

build_packages=(g++ cmake ninja-build libtbb-dev librapidcheck-dev libfmt-dev libcli11-dev nlohmann-json3-dev libpugixml-dev)
test_packages=(libgtest-dev libgmock-dev pkgconf python3-venv)
lint_packages=(clang-format-19 clang-tidy-19 shellcheck)
full_packages=(clang-19 libclang-rt-19-dev qemu-user g++-aarch64-linux-gnu git)

# For pip: the oldest tvm-ffi and PyTorch that the package supports.
python_build_packages=(apache-tvm-ffi==0.1.11 cloudpickle numpy)
python_test_packages=(torch==2.10.0 triton==3.6.0 matplotlib==3.11.2 ml_dtypes pytest safetensors)
python_lint_packages=(mypy==2.5.0 ruff==0.17.8)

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

# Usage: configure_with_python PIP_PACKAGE...
# Installs those that build/venv lacks, and configures build/ with the Python package's library.
configure_with_python() {
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  build/venv/bin/python -m pip install --quiet --no-compile "${python_build_packages[@]}" "$@"
  configure build -DSAMEBITS_PYTHON=ON -DPython_EXECUTABLE="$PWD/build/venv/bin/python"
}

# Usage: build FOLDER [TARGET...]
build() {
  cmake --build "$1" --parallel "$(nproc)" ${2:+--target "${@:2}"}
}
