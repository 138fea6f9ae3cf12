"""Say what a rule means, or list the rules."""

import argparse
import json
import textwrap
from dataclasses import asdict

from merlin_cli import flags
from merlin_cli.console import Console
from merlin_cli.outcome import Status
from merlin_schema.catalogue import RULES, CatalogueEntry, entry_id


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "rule", metavar="RULE", nargs="?", type=flags.rule_id, help="such as value.max"
    )
    flags.add_output_flags(parser, ("json", "text"))


def run(arguments: argparse.Namespace, console: Console) -> Status:
    """Write one rule in full, or a line for each."""
    console.send_results_to(arguments.output)
    rule = RULES.get(entry_id(arguments.rule or ""))
    if arguments.format == "json":
        text = json.dumps(asdict(rule) if rule else list(map(asdict, RULES.values())), indent=2)
    else:
        text = _in_full(rule) if rule else _listing()
    console.write(text + "\n")
    return Status.OK


def _in_full(rule: CatalogueEntry) -> str:
    paragraphs = [f"{rule.severity}[{rule.id}]: {rule.summary}", *rule.explanation.split("\n\n")]
    return "\n\n".join(textwrap.fill(text, 80, break_on_hyphens=False) for text in paragraphs)


def _listing() -> str:
    width = max(map(len, RULES))
    return "\n".join(f"{r.id:{width}}  {r.severity:9}  {r.summary}" for r in RULES.values())
