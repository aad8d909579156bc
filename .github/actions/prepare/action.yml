name: Prepare the runner
description: Selects the project's Rust, and lets the tests mount small file systems.
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$rust" --profile minimal --component clippy,rustfmt
        rustup default "$rust"
        sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
