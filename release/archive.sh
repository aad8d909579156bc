# shellcheck shell=bash disable=SC2154
# Sourced by scripts/release: a tar file for each architecture, whose binary needs only an old C library.

# That of RHEL 8. Ubuntu 20.04 has 2.31.
OLDEST_GLIBC=2.28
ARCHIVE_FEATURES=aws-iam,static-libs

# Zig brings the cross-compiler and the old C library's headers. The checks run on that library itself, from conda-forge.
install_archive_tools() {
  need_program perl perl
  need_program qemu-user qemu-aarch64
  need_program binutils readelf
  install_missing
  rustup --quiet target add x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu
  "$tools/bin/python" -m pip install --quiet --root-user-action ignore ziglang==0.17.1 cargo-zigbuild==0.24.1
  [ -d "$tools/glibc" ] ||
    "$tools/bin/python" tests/packaging/tools/conda.py "$tools/glibc" sysroot_linux-{64,aarch64}=$OLDEST_GLIBC
}

build_archive() {
  install_archive_tools
  local cpu
  # The first binary runs here, and writes the rules and completions for both.
  for cpu in x86_64 aarch64; do
    compile_for "$cpu"
    pack "$cpu"
  done
}

compile_for() (
  export CARGO_ZIGBUILD_PYTHON_PATH=$tools/bin/python
  # librdkafka's configure script reads only CC, which build scripts must not use for themselves.
  export CC="$tools/bin/cargo-zigbuild zig cc -- -g0 -fno-sanitize=all -target $1-linux-gnu.$OLDEST_GLIBC" HOST_CC=cc
  "$tools/bin/cargo-zigbuild" zigbuild --release --locked --package plimsoll --target-dir target/archive \
    --features $ARCHIVE_FEATURES --target "$1-unknown-linux-gnu.$OLDEST_GLIBC"
)

pack() {
  local name=plimsoll-$version-$1-linux target=$1-unknown-linux-gnu
  local dir=$scratch/$name plimsoll=(env --ignore-environment "$scratch/plimsoll-$version-x86_64-linux/plimsoll")
  mkdir -p "$dir/completions"
  cp "target/archive/$target/release/plimsoll" "$dir"
  cp --recursive README.md LICENSE docs config examples/{plimsoll.service,prometheus.yml} "$dir"
  "${plimsoll[@]}" rules >"$dir/plimsoll.rules.yml"
  "${plimsoll[@]}" dashboards --out "$dir/dashboards" >/dev/null
  "${plimsoll[@]}" completions bash >"$dir/completions/plimsoll.bash"
  "${plimsoll[@]}" completions zsh >"$dir/completions/_plimsoll"
  "${plimsoll[@]}" completions fish >"$dir/completions/plimsoll.fish"
  python3 release/components.py --target "$target" --features $ARCHIVE_FEATURES --out "$dir"
  cp "$dir/sbom.cdx.json" "$out/$name.cdx.json"
  tar --create --gzip --file "$out/$name.tar.gz" --directory "$scratch" \
    --sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX --mtime="@$SOURCE_DATE_EPOCH" "$name"
}
