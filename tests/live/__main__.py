"""Installs the pinned runtimes and runs the live tests: `python -m tests.live [PYTEST_ARGUMENT...]`."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.live.packages import PACKAGES, install_package, is_installed

ISOLATION_PREFIX = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def can_isolate_network():
    return shutil.which("unshare") and subprocess.run([*ISOLATION_PREFIX, "true"], capture_output=True).returncode == 0


def main():
    for runtime in PACKAGES:
        if not is_installed(runtime):
            install_package(runtime)
    test_paths = f"testpaths={Path(__file__).parent.as_posix()!r}"
    command = [sys.executable, "-m", "pytest", "-m", "live", "-o", test_paths, *sys.argv[1:]]
    if can_isolate_network():
        command = [*ISOLATION_PREFIX, *command]
    else:
        print("No network namespace is available. The runtimes are configured to contact only the mock.")
    return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main())
