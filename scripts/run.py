"""Install the project into `.venv` if needed, then run a command from that environment.

    python scripts/run.py threadkeeper check
    python scripts/run.py pytest

Any recent Python can run this script. It installs uv into `.bootstrap`, and uv finds or downloads the version that
`.python-version` names.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

UV_REQUIREMENT = "uv>=0.14"
ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
SCRIPTS_DIRECTORY_NAME = "Scripts" if os.name == "nt" else "bin"


def install_uv() -> Path:
    scripts_directory = ROOT / ".bootstrap" / SCRIPTS_DIRECTORY_NAME
    if not shutil.which("uv", path=scripts_directory):
        subprocess.run([sys.executable, "-m", "venv", scripts_directory.parent], check=True)
        options = ["--quiet", "--disable-pip-version-check"]
        subprocess.run([scripts_directory / "python", "-m", "pip", "install", *options, UV_REQUIREMENT], check=True)
    return scripts_directory / "uv"


def install_project() -> None:
    """Install the pinned dependencies, unless the files that declare them are unchanged."""
    declarations = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    digest = hashlib.sha256(declarations + os.fsencode(ROOT)).hexdigest()
    stamp_path = ENVIRONMENT / "installed.sha256"
    if stamp_path.is_file() and stamp_path.read_text(encoding="ascii") == digest:
        return
    print(f"Installing threadkeeper into {ENVIRONMENT}", file=sys.stderr)
    uv = install_uv()
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", ENVIRONMENT], cwd=ROOT, check=True)
    options = ["--quiet", "--python", str(ENVIRONMENT), "--constraint", "constraints.txt", "--group", "dev"]
    subprocess.run([uv, "pip", "install", *options, "--editable", "."], cwd=ROOT, check=True)
    stamp_path.write_text(digest, encoding="ascii")


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        install_project()
    except subprocess.CalledProcessError as error:
        sys.exit(f"The installation failed with exit code {error.returncode}; the output above names the cause.")
    scripts_directory = ENVIRONMENT / SCRIPTS_DIRECTORY_NAME
    executable = shutil.which(sys.argv[1], path=scripts_directory)
    if executable is None:
        sys.exit(f"{scripts_directory} has no command {sys.argv[1]!r}")
    search_path = os.pathsep.join([str(scripts_directory), os.environ.get("PATH", "")])
    return subprocess.run([executable, *sys.argv[2:]], env=os.environ | {"PATH": search_path}).returncode


if __name__ == "__main__":
    sys.exit(main())
