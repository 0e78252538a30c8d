"""Writing a file so that a failure leaves the earlier one intact, and success keeps its owner and permissions."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO


def write_atomically(path: str | os.PathLike[str], write_content: Callable[[BinaryIO], None]) -> None:
    """`write_content` gets a file that it can seek in and read."""
    if Path(path).exists() and not Path(path).is_file():
        _write_to_special_file(path, write_content)
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {os.fspath(path)!r}: its directory does not exist.")
    temporary_path = target.with_name(f".{secrets.token_hex(8)}.tmp")
    # A private file's new content must not be readable before it has that file's permissions.
    initial_mode = 0o600 if target.exists() else 0o666
    try:
        with open(temporary_path, "x+b", opener=lambda name, flags: os.open(name, flags, initial_mode)) as file:
            if target.exists():
                _copy_ownership(target, temporary_path)
                shutil.copystat(target, temporary_path)  # with any access control list; writing renews the times
            write_content(file)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


def _write_to_special_file(path: str | os.PathLike[str], write_content: Callable[[BinaryIO], None]) -> None:
    """A rename would replace a FIFO or a device, and neither can seek."""
    with tempfile.TemporaryFile() as content:
        write_content(content)
        content.seek(0)
        with open(path, "wb") as stream:
            shutil.copyfileobj(content, stream)


def _copy_ownership(source: Path, destination: Path) -> None:
    expected = source.stat()
    actual = destination.stat()
    if (actual.st_uid, actual.st_gid) == (expected.st_uid, expected.st_gid):
        return
    try:
        os.chown(destination, expected.st_uid, expected.st_gid)
    except PermissionError:
        raise PermissionError(
            f"Cannot replace {str(source)!r} and keep its owner (user {expected.st_uid}, group {expected.st_gid}). "
            "Save to another path, or delete the file first."
        ) from None
