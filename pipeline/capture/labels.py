"""What a run's `profile-labels.json` says about the code, the software and the machine."""

from __future__ import annotations

import os
import platform
import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

from .frameworks import Framework

# Set by GitHub Actions, GitLab CI and Jenkins, whose checkouts are often on no branch, or absent in an image.
_VARIABLES = {
    "commit": ("GITHUB_SHA", "CI_COMMIT_SHA", "GIT_COMMIT"),
    "branch": ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME", "GIT_BRANCH"),
}
_GIT_SECONDS = 5


def code_labels() -> dict[str, str]:
    """The commit and branch of the running script's checkout, else the working directory's, else the CI's."""
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    found = (_checkout(os.path.dirname(os.path.abspath(script))) if script else {}) or _checkout(os.curdir)
    for label, names in _VARIABLES.items():
        if value := next(filter(None, map(os.environ.get, names)), None):
            found.setdefault(label, value)
    return found


def system_labels(framework: Framework) -> dict[str, str]:
    """Asks the framework for its devices, so it must not be called before the job has set them up."""
    loaded = (name for name in (*framework.packages, "keras", "tf_keras") if name in sys.modules)
    versions = {name: getattr(sys.modules[name], "__version__", None) for name in loaded}
    accelerators = Counter(framework.accelerators())
    return {
        "python": platform.python_version(),
        **{name: str(version) for name, version in versions.items() if version},
        "hardware": ", ".join(f"{count} x {make}" for make, count in sorted(accelerators.items())) or _cpu(),
    }


def _checkout(directory: str) -> dict[str, str]:
    command = ["git", "-C", directory, "rev-parse", "HEAD", "--abbrev-ref", "HEAD"]
    try:
        answer = subprocess.run(command, capture_output=True, check=True, timeout=_GIT_SECONDS)
    except (OSError, subprocess.SubprocessError):
        return {}
    commit, branch = answer.stdout.decode(errors="replace").splitlines()
    return {"commit": commit} if branch == "HEAD" else {"commit": commit, "branch": branch}


def _cpu() -> str:
    make = platform.machine()
    with suppress(OSError):
        if found := re.search(r"(?m)^model name\s*:\s*(.+)", Path("/proc/cpuinfo").read_text()):
            make = " ".join(found[1].split())
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{count} x {make}"
