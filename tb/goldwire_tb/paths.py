"""Where the RTL, builds and tools are: in the checkout, or from a wheel in the user's cache."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_CHECKOUT = _PACKAGE.parent.parent


def in_checkout() -> bool:
    # Only a wheel has the RTL inside the package.
    return not (_PACKAGE / "rtl").is_dir()


def rtl_root() -> Path:
    return (_CHECKOUT if in_checkout() else _PACKAGE) / "rtl"


def cache_root() -> Path:
    """Return the folder for builds and results, all of which can be made again."""
    if in_checkout():
        return _CHECKOUT / "build"
    user_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(user_cache) / "goldwire"


def tools_root() -> Path:
    """Return the folder for downloaded programs, which `make clean` spares."""
    return _CHECKOUT / ".tools" if in_checkout() else cache_root() / "tools"
