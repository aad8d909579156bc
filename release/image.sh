# shellcheck shell=bash disable=SC2154
# Sourced by scripts/release: the Dockerfile, built for both architectures into one OCI archive.

build_image() {
  local program architecture list=localhost/plimsoll-release:$version
  for program in buildah podman runc catatonit; do
    need_program "$program" "$program"
  done
  need_program qemu-user qemu-aarch64
  install_missing

  # A run that failed may have left its list behind.
  buildah manifest rm "$list" >/dev/null 2>&1 || true
  for architecture in amd64 arm64; do
    # Older releases of Buildah do not set BUILDPLATFORM themselves.
    buildah build --format docker --network host --platform "linux/$architecture" --manifest "$list" \
      --timestamp "$SOURCE_DATE_EPOCH" --output "$scratch/$architecture" --build-arg BUILDPLATFORM=linux/amd64 \
      ${BUILDER:+--pull-never --build-arg "BUILDER=$BUILDER"} \
      --build-arg "VERSION=$version" --build-arg "REVISION=$revision" --build-arg "SOURCE=$repository" .
    cp "$scratch/$architecture/usr/share/doc/plimsoll/sbom.cdx.json" "$out/plimsoll-$version-image-$architecture.cdx.json"
  done
  rm -f "$out/plimsoll-$version-image.oci.tar"
  buildah manifest push --all --rm --format oci "$list" "oci-archive:$out/plimsoll-$version-image.oci.tar:plimsoll:$version"
}
