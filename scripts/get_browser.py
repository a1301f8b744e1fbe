"""Make sure that the browser tests have a Chromium, and say which one they should use."""

import os
import shutil
import subprocess
import sys
from pathlib import Path


def system_chromium() -> str | None:
    """Return the browser named by IPYSTREAM_CHROMIUM, or else one on PATH."""
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("IPYSTREAM_CHROMIUM") or next(
        filter(None, map(shutil.which, names)), None
    )


def main() -> None:
    if system_chromium():
        return
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    release = Path("/etc/os-release")
    # Ubuntu has apt too, but its package only points to a snap.
    is_debian = release.exists() and "ID=debian" in release.read_text().splitlines()
    if is_root and is_debian and shutil.which("apt-get"):
        quiet = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        install = ["apt-get", "install", "-y", "-qq", "chromium", "fonts-lmodern"]
        subprocess.run(install, check=True, env=quiet, stdout=subprocess.DEVNULL)
    else:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)


if __name__ == "__main__":
    main()
