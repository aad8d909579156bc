# Publishes a release for a tag such as v0.1.0. The files always go to a GitHub release. The image and the chart also go
# to a registry if the repository has the variables REGISTRY and REGISTRY_PATH, and the secrets REGISTRY_USER and
# REGISTRY_PASSWORD.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the crate's version
        run: grep --line-regexp --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: ./.github/actions/prepare
      - run: scripts/release --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  publish:
    needs: [ci, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - run: sha256sum --check SHA256SUMS
      - name: Push the image and the chart
        if: vars.REGISTRY != ''
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          PREFIX: ${{ vars.REGISTRY }}/${{ vars.REGISTRY_PATH }}
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          version=${GITHUB_REF_NAME#v}
          skopeo login "$REGISTRY" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          skopeo copy --all "oci-archive:plimsoll-$version-image.oci.tar" "docker://$PREFIX/plimsoll:$version"
          helm registry login "$REGISTRY" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          helm push "plimsoll-$version.tgz" "oci://$PREFIX/charts"
      - name: Create the GitHub release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes SHA256SUMS plimsoll-*
