"""Runs a command of ours in a temporary clone of a repository."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

# The real Pathway would take the place of our alias, and a package called thalweg would be a stranger's.
_PROVIDED = re.compile(r"\s*(pathway|thalweg)(?![\w.-])", re.IGNORECASE)


def run_in_copy(url: str, branch: str | None, arguments: list[str], variables: dict[str, str]) -> int:
    """Returns the status of the command, or of the step before it that failed."""
    with tempfile.TemporaryDirectory(prefix="thalweg-") as folder:
        clone, packages = Path(folder, "clone"), Path(folder, "packages")
        choice = [f"--branch={branch}"] if branch else []
        if status := subprocess.call(["git", "clone", "--quiet", *choice, "--", url, clone]):
            return status
        if (requirements := clone / "requirements.txt").exists():
            lines = requirements.read_text(encoding="utf-8-sig").splitlines(keepends=True)
            requirements.write_text("".join(line for line in lines if not _PROVIDED.match(line)), encoding="utf-8")
            install = [
                sys.executable,
                "-m",
                "pip",
                "install",
                "--quiet",
                f"--target={packages}",
                "-r",
                requirements.name,
            ]
            if status := subprocess.call(install, cwd=clone):
                return status
        path = os.pathsep.join(filter(None, [str(packages), os.environ.get("PYTHONPATH")]))
        environment = os.environ | variables | {"PYTHONPATH": path}
        job = subprocess.Popen([sys.executable, "-m", "thalweg", *arguments], cwd=clone, env=environment)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The terminal sends it to the job too.
        signal.signal(signal.SIGTERM, lambda number, frame: job.terminate())
        return job.wait()
