# shellcheck shell=bash
# Sourced by the other scripts, from the top of the checkout. `install_demo_tools` and `install_test_tools`
# install what is missing on Debian or Ubuntu, and elsewhere name it and exit.

missing=()

# need PACKAGE CHECK...: PACKAGE is Debian's name for what is missing when CHECK fails.
need() {
  local package=$1
  shift
  "$@" >/dev/null 2>&1 || missing+=("$package")
}

need_program() {
  need "$1" command -v "$2"
}

# For what offers no program to look for. Other systems are trusted to have it.
need_package() {
  has_apt || return 0
  local package
  for package in "$@"; do
    need "$package" is_installed "$package"
  done
}

has_apt() {
  command -v apt-get >/dev/null
}

is_installed() {
  [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$1")" = installed ]
}

has_java_17() {
  local major
  major=$(java -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p')
  [ "${major:-0}" -ge 17 ]
}

need_build_tools() {
  need_program build-essential c++
  need_program build-essential make
  need_program pkg-config pkg-config
  need libssl-dev pkg-config --exists openssl
  need zlib1g-dev pkg-config --exists zlib
}

# What it takes to build Plimsoll and to run it between a Kafka and a Prometheus.
need_demo_tools() {
  need_build_tools
  need_package ca-certificates util-linux mount
  need_program maven mvn
  need_program prometheus prometheus
  if has_apt && ! has_java_17; then
    # The default is too old on Ubuntu 22.04, and Debian 13 has only newer ones.
    refresh_package_lists
    if apt-cache show openjdk-17-jdk-headless 2>/dev/null | grep -q '^Filename:'; then
      missing+=(openjdk-17-jdk-headless)
      return
    fi
  fi
  need default-jdk-headless has_java_17
}

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

refresh_package_lists() {
  # One unreachable repository fails the update, though the others may have all that is needed.
  [ -n "${lists_refreshed:-}" ] || as_root apt-get update -qq || true
  lists_refreshed=yes
}

# Debian starts and enables a server when it is installed, but the tests and the demo run their own.
# policy-rc.d is its way to forbid the start. One that the administrator wrote is left alone.
install_without_services() (
  policy=/usr/sbin/policy-rc.d
  if [ ! -e "$policy" ]; then
    trap 'as_root rm -f "$policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
    as_root chmod +x "$policy"
  fi
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
  if [ -d /run/systemd/system ]; then
    for package in "$@"; do
      case $package in
        prometheus | prometheus-alertmanager | krb5-kdc | krb5-admin-server)
          as_root systemctl disable --quiet --now "$package"
          ;;
      esac
    done
  fi
)

require_rust() {
  PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  if ! command -v cargo >/dev/null; then
    echo "Rust is missing. Distributions ship one that is too old, so install it from https://rustup.rs" >&2
    exit 1
  fi
}

install_missing() {
  require_rust
  [ ${#missing[@]} -gt 0 ] || return 0
  if ! has_apt; then
    echo "Please install these first (the names are Debian's; Java must be 17 or later): ${missing[*]}" >&2
    exit 1
  fi
  echo "Installing ${missing[*]}" >&2
  refresh_package_lists
  install_without_services "${missing[@]}"
  missing=()
}

install_demo_tools() {
  need_demo_tools
  install_missing
  scripts/fetch-kafka 4.4.0 >/dev/null
}

install_test_tools() {
  need_demo_tools
  need_program prometheus-alertmanager amtool
  need_program systemd systemd-analyze
  need_program procps pgrep
  need_program pax-utils lddtree
  need_program chromium chromium
  need_program chromium-driver chromedriver
  local program
  for program in curl git jq openssl python3 shellcheck; do
    need_program "$program" "$program"
  done
  need python3-venv python3 -c 'import ensurepip'
  # The kerberos feature, and a KDC to test it against.
  need_package libclang-dev libkrb5-dev libsasl2-dev libsasl2-modules-gssapi-mit
  need_package krb5-kdc krb5-admin-server krb5-user
  install_missing

  # Newer releases package promtool apart from the server.
  need_program promtool promtool
  install_missing

  scripts/fetch-kafka 4.4.0 3.9.2 3.3.2 2.8.2 >/dev/null
}
