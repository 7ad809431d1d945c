"""Installs the Debian packages that are missing: `system_packages.py LIST`.

Each line of the list names a package, then a command or a file that shows it is there.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path


def missing_packages(listed: Path) -> list[str]:
    lines = listed.read_text().splitlines()
    needs = dict(words for line in lines if (words := line.partition("#")[0].split()))
    return [
        name for name, sign in needs.items() if not (shutil.which(sign) or Path("/", sign).exists())
    ]


def main() -> None:
    packages = missing_packages(Path(sys.argv[1]))
    if not packages:
        return
    print(f"These system packages are needed: {' '.join(packages)}", flush=True)
    if not shutil.which("apt-get"):
        sys.exit("Install them, or their equivalents on this system, and try again.")
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    apt = apt if os.geteuid() == 0 else ["sudo", *apt]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "-y", "--no-install-recommends", *packages], check=True)


if __name__ == "__main__":
    main()
