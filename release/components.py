"""Lists all that is built into the binary: crates, and the C code that they bundle.

It writes a CycloneDX SBOM, and one file with all of their licence texts. Tools that
read Cargo.lock alone miss the C code, and list crates that only the tests use.
"""

import argparse
import json
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.parser import HeaderParser
from pathlib import Path
from typing import Any
from urllib.parse import quote

Json = dict[str, Any]

# Crates that link C code. Any other must be looked at before it is released.
KNOWN_LINKS = {"rdkafka", "zstd", "z", "openssl", "sasl2", "gssapi_krb5"}
LICENCE_FILE = re.compile(r"(LICEN[CS]E|COPYING|NOTICE|UNLICENSE)", re.IGNORECASE)


@dataclass
class Component:
    name: str
    version: str | None
    purl: str
    licence: str | None = None
    licence_files: list[Path] = field(default_factory=list)
    cpe_product: str | None = None

    def to_cyclonedx(self) -> Json:
        entry: Json = {"type": "library", "name": self.name, "purl": self.purl}
        if self.version:
            entry["version"] = self.version
        if self.licence:
            entry["licenses"] = [{"expression": self.licence.replace("/", " OR ")}]
        if self.cpe_product:
            entry["cpe"] = f"cpe:2.3:a:{self.cpe_product}:{self.version}" + ":*" * 7
        return entry


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def licence_files(directory: Path) -> list[Path]:
    files = (path for path in directory.iterdir() if path.is_file())
    return sorted(path for path in files if LICENCE_FILE.match(path.name))


def directory_of(package: Json) -> Path:
    return Path(package["manifest_path"]).parent


def crate(package: Json) -> Component:
    name, version = package["name"], package["version"]
    if package["links"] not in KNOWN_LINKS | {None}:
        raise SystemExit(f"{name} links C code; add it to release/components.py")
    purl = f"pkg:cargo/{name}@{quote(version)}"
    files = licence_files(directory_of(package))
    return Component(name, version, purl, package["license"], files)


def c_library(
    name: str,
    version: str | None,
    licence: str | None,
    files: list[Path],
    cpe_product: str | None = None,
) -> Component:
    purl = f"pkg:generic/{name}" + (f"@{version}" if version else "")
    return Component(name, version, purl, licence, files, cpe_product)


def version_in(header: Path, macro: str) -> str:
    """From `#define X_VERSION "1.2"`, or from a macro for each of the numbers."""
    pattern = (
        rf'#define\s+{macro}(?:_MAJOR|_MINOR|_RELEASE|_PATCH)?\s+"?\D{{0,7}}(\d[\w.-]*)'
    )
    return ".".join(re.findall(pattern, header.read_text(errors="replace")))


def of_librdkafka(package: Json) -> Iterator[Component]:
    source = directory_of(package) / "librdkafka"
    version = package["version"].split("+")[1]
    yield c_library("librdkafka", version, "BSD-2-Clause", [source / "LICENSE"])
    versions = {
        "cjson": version_in(source / "src/cJSON.h", "CJSON_VERSION"),
        "lz4": version_in(source / "src/lz4.h", "LZ4_VERSION"),
        "nanopb": version_in(source / "src/nanopb/pb.h", "NANOPB_VERSION"),
    }
    products = {"cjson": "davegamble:cjson", "lz4": "lz4_project:lz4"}
    # It has a licence file for each piece of others' code. One is for Windows only.
    for file in sorted(set(source.glob("LICENSE.*")) - {source / "LICENSE.wingetopt"}):
        name = file.suffix.removeprefix(".")
        yield c_library(name, versions.get(name), None, [file], products.get(name))


def bundled_c(packages: dict[str, Json], is_static: bool) -> Iterator[Component]:
    yield from of_librdkafka(packages["rdkafka-sys"])
    zstd = directory_of(packages["zstd-sys"]) / "zstd"
    version = version_in(zstd / "lib/zstd.h", "ZSTD_VERSION")
    files = [zstd / "LICENSE"]
    yield c_library("zstd", version, "BSD-3-Clause", files, "facebook:zstandard")
    if not is_static:
        return
    openssl = packages["openssl-src"]
    version = openssl["version"].split("+")[1]
    files = licence_files(directory_of(openssl) / "openssl")
    yield c_library("openssl", version, "Apache-2.0", files, "openssl:openssl")
    zlib = directory_of(packages["libz-sys"]) / "src/zlib"
    version = version_in(zlib / "zlib.h", "ZLIB_VERSION")
    yield c_library("zlib", version, "Zlib", licence_files(zlib), "zlib:zlib")
    # Zig links this in place of libgcc_s.
    yield c_library("llvm-libunwind", None, "Apache-2.0 WITH LLVM-exception", [])


def debian_packages(directory: Path) -> Iterator[Component]:
    """The image has their licences under /usr/share/doc."""
    for record in sorted(directory.iterdir()):
        fields = HeaderParser().parsestr(record.read_text())
        name, version = fields["Package"], fields["Version"]
        purl = f"pkg:deb/debian/{name}@{quote(version)}?arch={fields['Architecture']}"
        yield Component(name, version, purl)


def built_in(target: str, features: str) -> tuple[Json, list[Component]]:
    """Plimsoll's own package, and all that is linked into its binary."""
    selection = ["--locked", "--features", features]
    metadata = ["metadata", "--format-version=1", "--filter-platform", target]
    packages = json.loads(output_of("cargo", *metadata, *selection))["packages"]
    tree = ["tree", "--package=plimsoll", "--edges=normal,no-proc-macro"]
    lines = output_of("cargo", *tree, "--prefix=none", "--target", target, *selection)
    linked = {tuple(line.split()[:2]) for line in lines.splitlines()}

    components = [
        crate(package)
        for package in packages
        if package["source"] and (package["name"], f"v{package['version']}") in linked
    ]
    by_name = {package["name"]: package for package in packages}
    components += bundled_c(by_name, "static-libs" in features)
    rust = output_of("rustc", "--version").split()[1]
    components.append(c_library("rust-std", rust, "MIT OR Apache-2.0", []))
    return by_name["plimsoll"], components


def licence_texts(components: list[Component]) -> str:
    """Each text once, under the names of all that use it."""
    users: dict[str, list[str]] = {}
    for component in components:
        texts = [file.read_text(errors="replace") for file in component.licence_files]
        for text in texts or [f"Licence: {component.licence}"]:
            name = f"{component.name} {component.version or ''}".strip()
            users.setdefault(text.strip(), []).append(name)
    sections = (f"==== {', '.join(names)}\n\n{text}\n" for text, names in users.items())
    return "\n".join(sections)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", required=True)
    parser.add_argument("--features", required=True)
    parser.add_argument("--packages", type=Path, help="dpkg's records of an image")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()

    plimsoll, components = built_in(arguments.target, arguments.features)
    (arguments.out / "THIRD-PARTY-LICENSES.txt").write_text(licence_texts(components))
    if arguments.packages:
        components += debian_packages(arguments.packages)
    application = {
        "type": "application",
        "name": plimsoll["name"],
        "version": plimsoll["version"],
        "licenses": [{"expression": plimsoll["license"]}],
        "externalReferences": [{"type": "vcs", "url": plimsoll["repository"]}],
    }
    sbom = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {"component": application},
        "components": [component.to_cyclonedx() for component in components],
    }
    (arguments.out / "sbom.cdx.json").write_text(json.dumps(sbom, indent=2) + "\n")


if __name__ == "__main__":
    main()
