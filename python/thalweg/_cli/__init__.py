"""The `thalweg` and `pathway` commands."""

from __future__ import annotations

import argparse
import os
import runpy
import shlex
import sys

import thalweg
from thalweg._cli.launch import launch


def main(arguments: list[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.action == "spawn-from-env":
        if given := os.environ.get("PATHWAY_SPAWN_ARGS"):
            main(["spawn", *shlex.split(given)])
        else:
            print("PATHWAY_SPAWN_ARGS is not set, so there is nothing to start", file=sys.stderr)
        return
    if options.action == "web-dashboard":
        from thalweg._cli.dashboard import serve

        serve(options.detailed_metrics_dir, options.port)
        return
    command = options.command[options.command[:1] == ["--"] :]
    if not command:
        parser.error(f"{options.action} needs a program to run, as in `{options.action} python app.py`")
    if options.addresses or options.process_id is not None:
        hosts = ",".join(address.strip().rpartition(":")[0] for address in (options.addresses or "a:1,b:1").split(","))
        parser.error(
            "processes are not started one by one. On the first machine alone, run: "
            + shlex.join(["thalweg", options.action, "--hosts", hosts, *command])
        )
    variables = _variables(options)
    process_count = options.processes or len(options.hosts or [None])
    if not options.repository_url:
        launch(command, process_count, options.hosts, variables)
    if options.hosts:
        parser.error("--repository-url makes a copy on this machine only, so it cannot be used with --hosts")
    from thalweg._cli.repository import run_in_copy

    counts = ["--processes", str(process_count)]
    sys.exit(run_in_copy(options.repository_url, options.branch, ["spawn", *counts, "--", *command], variables))


def as_pathway() -> None:
    """A real Pathway in this environment has a command of the same name, and takes precedence."""
    runpy.run_module("pathway", run_name="__main__")


def _variables(options: argparse.Namespace) -> dict[str, str]:
    variables = {"PATHWAY_THREADS": str(options.threads)} if options.threads else {}
    if options.action == "replay":
        variables |= {"PATHWAY_SNAPSHOT_ACCESS": "replay", "PATHWAY_PERSISTENCE_MODE": options.mode}
        variables["PATHWAY_CONTINUE_AFTER_REPLAY"] = str(options.continues).lower()
    elif options.record:
        variables |= {"PATHWAY_SNAPSHOT_ACCESS": "record", "PATHWAY_CONTINUE_AFTER_REPLAY": "true"}
    else:
        return variables
    return variables | {"PATHWAY_REPLAY_STORAGE": os.path.abspath(options.record_path)}


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, not {text!r}")
    return int(text)


def _hosts(text: str) -> list[str]:
    hosts = [host.strip() for host in text.split(",")]
    if any(not host or host.startswith("-") for host in hosts):
        raise argparse.ArgumentTypeError(f"expected names with commas between them, not {text!r}")
    return hosts


def _parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    add = shared.add_argument
    add("-n", "--processes", type=_count, metavar="N", help="in all (default: one for each host)")
    add("-t", "--threads", type=_count, metavar="N", help="in each process (default: its share of the cores)")
    add("--hosts", type=_hosts, metavar="A,B", help="machines to start the processes on, by ssh (default: this one)")
    add("--record-path", default="record", metavar="FOLDER", help="where recorded input is (default: record)")
    add("--first-port", type=_count, help=argparse.SUPPRESS)  # MPI chooses its own.
    add("--addresses", help=argparse.SUPPRESS)
    add("-pi", "--process-id", help=argparse.SUPPRESS)

    parser = argparse.ArgumentParser(prog="thalweg", description="Starts pipelines.")
    parser.add_argument("--version", action="version", version=f"thalweg, version {thalweg.__version__}")
    actions = parser.add_subparsers(dest="action", required=True)
    spawn = actions.add_parser("spawn", parents=[shared], help="run a program in several processes or threads")
    spawn.add_argument("--record", action="store_true", help="store what its named sources read")
    spawn.add_argument("--repository-url", metavar="URL", help="run it in a temporary clone, with its requirements.txt")
    spawn.add_argument("--branch", help="of that repository")
    replay = actions.add_parser("replay", parents=[shared], help="run a program on recorded input")
    replay.set_defaults(repository_url=None)
    replay.add_argument(
        "--mode",
        choices=["batch", "speedrun"],
        type=str.lower,
        default="speedrun",
        help="in one commit, or in the recorded ones (default)",
    )
    replay.add_argument("--continue", dest="continues", action="store_true", help="go on to read the sources")
    for each in (spawn, replay):
        each.add_argument("command", nargs=argparse.REMAINDER, help="the program, and its arguments")
    actions.add_parser("spawn-from-env", help="spawn, with the arguments in PATHWAY_SPAWN_ARGS")
    dashboard = actions.add_parser("web-dashboard", help="show the latest run that has left its metrics in a folder")
    dashboard.add_argument("--detailed-metrics-dir", default=".", metavar="FOLDER", help="(default: this one)")
    dashboard.add_argument("--port", type=_count, default=8088, help="(default: 8088)")
    return parser
