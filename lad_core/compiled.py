"""Where numba keeps compiled code. It refuses to compile anything if it has no folder to write to."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path


def find_cache_folder() -> None:
    """Beside the code, else the user's cache, else a folder that lasts as long as this process."""
    if "NUMBA_CACHE_DIR" in os.environ or _is_writable(Path(__file__).with_name("__pycache__")):
        return
    from platformdirs import user_cache_path

    folder = user_cache_path("lad-lab")
    if not _is_writable(folder):
        folder = Path(tempfile.mkdtemp(prefix="lad-lab-"))  # private, since numba runs what it finds there
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    if numba := sys.modules.get("numba"):  # it has read the environment already
        numba.config.CACHE_DIR = str(folder)


def _is_writable(folder: Path) -> bool:
    """By trying, as permission bits do not tell of Windows' access lists."""
    probe = folder / f"probe-{os.urandom(8).hex()}"
    try:
        probe.mkdir(parents=True)
        probe.rmdir()
    except OSError:
        return False
    return True
