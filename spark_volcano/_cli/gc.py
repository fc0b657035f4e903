"""`spark-volcano gc`."""

import dataclasses
from collections.abc import Sequence

from spark_volcano._cli.options import Parser, locate
from spark_volcano._cli.output import print_json
from spark_volcano._errors import ClusterError
from spark_volcano._launch.console import Console
from spark_volcano._launch.masking import redactor_of_record
from spark_volcano._operations.collect import collect

_DONE = {"remove": "Removed", "advance": "Advanced"}


def gc_parser() -> Parser:
    parser = Parser(
        "gc",
        "Remove what is left of jobs that have ended or were abandoned, and finish the handovers "
        "of jobs whose submitter has gone. A job that waits or runs stays.",
    )
    parser.add_argument("--dry-run", action="store_true", help="only say what would be done")
    parser.add_all_namespaces()
    parser.add_json()
    return parser


def gc_command(argv: Sequence[str]) -> int:
    flags = gc_parser().parse_args(argv)
    client, namespace = locate(flags)
    scope, redactor = None if flags.all_namespaces else namespace, redactor_of_record(None)
    chores = []
    for chore in collect(client, scope, Console(live=False), dry_run=flags.dry_run):
        reason, error = redactor.text(chore.reason), chore.error and redactor.text(chore.error)
        chores.append(dataclasses.asdict(chore) | {"reason": reason, "error": error})
        if not flags.json:
            verb = f"Would {chore.action}" if flags.dry_run else _DONE[chore.action]
            verb = f"Could not {chore.action}" if error else verb
            print(f"{verb} {chore.namespace}/{chore.name}. {error or reason}", flush=True)
    if flags.json:
        print_json({"dryRun": flags.dry_run, "jobs": chores})
    elif not chores:
        print("Nothing to do.")
    return ClusterError.exit_code if any(chore["error"] for chore in chores) else 0
