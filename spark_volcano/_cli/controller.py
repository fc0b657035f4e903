"""`spark-volcano controller`."""

import logging
from collections.abc import Sequence

from spark_volcano._cli.options import Parser, locate
from spark_volcano._controller.replica import Replica
from spark_volcano._core.names import is_dns_label
from spark_volcano._errors import InputError


def controller_parser() -> Parser:
    parser = Parser(
        "controller",
        "Take every job's steps, so that none depends on its submitter. Run as many as you like: "
        "one leads at a time. It logs to stderr.",
    )
    parser.add_all_namespaces()
    parser.add_argument(
        "--lease-namespace",
        metavar="NAMESPACE",
        help="where replicas elect their leader (default: the pod's or context's, else that of -n)",
    )
    return parser


def controller_command(argv: Sequence[str]) -> int:
    flags = controller_parser().parse_args(argv)
    if flags.lease_namespace is not None and not is_dns_label(flags.lease_namespace):
        raise InputError(f"--lease-namespace {flags.lease_namespace!r} is no namespace's name.")
    client, namespace = locate(flags)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logger = logging.getLogger("spark_volcano")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logging.basicConfig()  # Else older versions of `kubernetes` log each try at the lease.
    served = None if flags.all_namespaces else namespace
    home = flags.lease_namespace or client.credentials.namespace or served or "default"
    try:
        Replica(client, served, home).run()
    except SystemExit:  # A signal is how a controller is meant to end.
        logger.info("Stopped.")
    return 0
