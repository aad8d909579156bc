"""Keeps the rule files simple enough to read and to edit. Usage: check_structure.py FILE..."""

import re
import sys
from pathlib import Path

MOST_RECORDING_RULES = 24
DEEPEST_CHAIN = 3
MOST_RULES_IN_GROUP = 20

RECORDED_NAME = re.compile(r"\w+:plimsoll_\w+:\w+")


def depth(name: str, inputs: dict[str, set[str]], readers: tuple[str, ...] = ()) -> int:
    """How many recording rules a sample passes through on its way to `name`."""
    if name in readers:
        sys.exit(f"alerts: {name} depends on its own output")
    if name not in inputs:
        sys.exit(f"alerts: no rule records {name}")
    return 1 + max(
        (depth(source, inputs, (*readers, name)) for source in inputs[name]), default=0
    )


def main(files: list[str]) -> None:
    text = "\n".join(Path(file).read_text() for file in files)
    text = re.sub(r"(?m)^ *#.*$", "", text)
    if "ALERTS" in text:
        sys.exit("alerts: no rule may read ALERTS")

    inputs: dict[str, set[str]] = {}
    recording_rules = 0
    for group in re.split(r"(?m)^  - name: ", text)[1:]:
        name, *rules = re.split(r"(?m)^      - ", group)
        if len(rules) > MOST_RULES_IN_GROUP:
            sys.exit(
                f"alerts: {name.split()[0]} has more than {MOST_RULES_IN_GROUP} rules"
            )
        for rule in (rule for rule in rules if rule.startswith("record: ")):
            output, *sources = RECORDED_NAME.findall(rule)
            inputs.setdefault(output, set()).update(sources)
            recording_rules += 1

    deepest = max(depth(name, inputs) for name in RECORDED_NAME.findall(text))
    print(f"alerts: {recording_rules} recording rules, {deepest} deep")
    if recording_rules > MOST_RECORDING_RULES or deepest > DEEPEST_CHAIN:
        sys.exit(f"alerts: the limits are {MOST_RECORDING_RULES} and {DEEPEST_CHAIN}")


if __name__ == "__main__":
    main(sys.argv[1:])
