"""Fails unless imports in src/ run one way, and the pure modules stay pure.

Run it from the top of the checkout. It reads paths as they are written, so it takes
no build, and sees the code of every feature.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MAY_USE: dict[str, set[str]] = {
    "model": set(),
    "telemetry": set(),
    "advise": {"model"},
    "bundled": {"model"},
    "config": {"model", "bundled"},
    "http": {"model", "config"},
    "kafka": {"model", "telemetry", "config", "http"},
    "collect": {"model", "telemetry", "advise", "config", "http", "kafka"},
    "metrics": {"model", "telemetry", "advise", "config"},
    "web": {"model", "telemetry", "advise", "config", "metrics"},
}
MAY_USE["daemon"] = {"model", "telemetry", "config", "collect", "metrics", "web"}
# `doctor` runs a real poll, so inspect/ may use collect/.
MAY_USE["inspect"] = MAY_USE["collect"] | {"collect"}
# A command sends no request itself: it calls inspect/ or collect/.
MAY_USE["cli"] = set(MAY_USE) - {"http", "kafka"}

# Crates that only one module may name, so that replacing one touches nothing else.
KEPT_IN = {"kacrab_protocol": "kafka", "rdkafka": "kafka"}

PURE = {"model", "advise", "bundled"}
IMPURE = re.compile(
    r"(tokio\w*|futures\w*|axum|hyper\w*|socket2|ureq|rustix|tracing)::"
    r"|std::(env|fs|net|os|process|thread|io::std(in|out|err))\b"
    r"|.*\b(Instant|SystemTime::now|UNIX_EPOCH::elapsed|SystemTime::elapsed)\b"
)

# What inspect/ leaves to cli/: arguments, the terminal, signals and the exit status.
TERMINAL = re.compile(
    r"(clap\w*|indicatif|terminal_size|unicode_width)::"
    r"|std::(env|process::(exit|ExitCode)|io::(std(in|out|err)|IsTerminal))\b"
    r"|tokio::signal\b"
)

TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?\*/
    | b?r(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])'
    | \w+ | :: | \S""",
    re.DOTALL | re.VERBOSE,
)


def paths(source: str, module: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Each path with its offset: `a::{b, c}` as two, and `super` resolved."""
    # For each open brace: the prefix of its paths, and the module that it is in.
    scopes: list[tuple[list[str], list[str]]] = [([], module)]
    path: list[str] = []
    before = ["", ""]
    for match in TOKEN.finditer(source):
        token, (prefix, inside) = match.group(), scopes[-1]
        if token.startswith(("//", "/*")):
            continue
        if token.isidentifier():
            # `UNIX_EPOCH.elapsed()` is taken for a path too.
            joined = before[-1] == "::" or before == ["UNIX_EPOCH", "."]
            continues = joined and before[-2].isidentifier()
            path = [*(path if continues else prefix), token]
            if len(path) > 1:
                yield match.start(), absolute(path, inside)
        elif token == "{":
            if before[-2] == "mod":
                inside = [*inside, before[-1]]
            scopes.append((path if before[-1] == "::" else [], inside))
        elif token == "}":
            scopes.pop()
        before = [before[-1], token]


def absolute(path: list[str], module: list[str]) -> list[str]:
    while path[:1] == ["super"]:
        path, module = path[1:], module[:-1]
        if path[:1] != ["super"]:
            return ["crate", *module, *path]
    return path


def objection(layer: str, path: list[str]) -> str | None:
    if path[0] == "crate":
        used = path[1] if len(path) > 1 else layer
        if used != layer and used not in MAY_USE[layer]:
            return f"{layer}/ may not use {used}/"
    elif KEPT_IN.get(path[0], layer) != layer:
        return f"only {KEPT_IN[path[0]]}/ may use {path[0]}"
    elif layer in PURE and IMPURE.match("::".join(path)):
        return f"{layer}/ is pure: pass in what it needs from {'::'.join(path[:3])}"
    elif layer == "inspect" and TERMINAL.match("::".join(path)):
        return f"inspect/ has no terminal: leave {'::'.join(path[:3])} to cli/"
    return None


def problems(file: Path) -> Iterator[str]:
    module = [part for part in file.with_suffix("").parts[1:] if part != "mod"]
    if module[0] not in MAY_USE:
        yield f"{file}: say what {module[0]} may use, in scripts/check_imports.py"
        return
    source = file.read_text(encoding="utf-8")
    for offset, path in paths(source, module):
        if problem := objection(module[0], path):
            line = source.count("\n", 0, offset) + 1
            yield f"{file}:{line}: {problem}"


def main() -> None:
    roots = {Path("src/lib.rs"), Path("src/main.rs")}
    files = sorted(set(Path("src").rglob("*.rs")) - roots)
    if not files:
        sys.exit("src/ has no modules: run this from the top of the checkout")
    found = dict.fromkeys(problem for file in files for problem in problems(file))
    if found:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
