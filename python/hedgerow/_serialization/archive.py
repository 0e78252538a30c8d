"""Model files: an uncompressed npz with a JSON header, followed by a SHA-256 digest."""

import hashlib
import json
import os
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
lazy from sklearn.base import BaseEstimator

from hedgerow._serialization import codec
from hedgerow._serialization.atomic_write import write_atomically
from hedgerow._serialization.migrations import VERSION
from hedgerow._serialization.schemas.registry import get_stored_name
from hedgerow._utils.resources import TooLargeError
from hedgerow._utils.types import Array
from hedgerow._version import __version__

_HEADER_NAME = "hedgerow.json"
_DIGEST_LENGTH = 64  # hexadecimal digits
_READ_SIZE = 2**20
_MAX_SHARED_BYTES = 4096  # larger arrays are compared by identity, which avoids hashing them

# By content or identity: each array's index in the archive, and the array
type _Members = dict[object, tuple[int, Array]]


def save(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write a model to a file that `load` opens in this and every later release.

    The file is replaced atomically, so a failure leaves an earlier file intact. A fitted model can reveal its training
    data; the guide to saving lists what each kind of model contains.

    Parameters
    ----------
    model : estimator
        A hedgerow estimator, fitted or not.
    path : str or path-like
        The file to write. Its directory must exist.

    Raises
    ------
    TypeError
        If `model` is or contains a third-party object, such as a pipeline or a Python function. Pickle such a model.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import pathlib, tempfile
    >>> forest = hr.RandomForestClassifier(random_state=0).fit([[0], [1], [8], [9]], ["low", "low", "high", "high"])
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "forest.hr")
    ...     hr.save(forest, path)
    ...     print(hr.load(path).predict([[7]]))
    ['high']
    """
    if not (get_stored_name(type(model)) and hasattr(model, "get_params")):
        raise _create_unsupported_error(model)
    members: _Members = {}
    header = {
        "version": VERSION,
        "written_by": __version__,
        "model": _extract_arrays(codec.serialize(model, {}), members),
    }
    arrays = [array for _, array in members.values()]
    write_atomically(path, lambda file: write_archive(file, header, arrays))


def load(path: str | os.PathLike[str]) -> BaseEstimator:
    """Read a model that `save` wrote. No code in the file is executed.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    estimator
        The model, of the class that was saved.

    Raises
    ------
    ValueError
        If the file is truncated or altered, or has a newer format version than this release reads.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "forest.hr")
    ...     hr.save(hr.RandomForestRegressor(n_estimators=7), path)
    ...     print(hr.load(path))
    RandomForestRegressor(n_estimators=7)
    """
    description = repr(os.fspath(path))
    with Path(path).open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it is compressed")
            header = json.loads(archive.read(_HEADER_NAME))
            model = _read_model(file, archive, header) if codec.is_supported_version(header["version"]) else None
        except TooLargeError:
            raise
        except Exception as error:  # damage can surface as nearly any exception
            raise ValueError(
                f"{description} is not a hedgerow model file, or is truncated or altered: {error}"
            ) from error
    codec.check_version(header["version"], description)
    return model


def _read_model(file: BinaryIO, archive: zipfile.ZipFile, header: dict[str, Any]) -> Any:
    if _compute_digest(file).encode() != archive.comment:
        raise ValueError("its checksum does not match")
    return codec.deserialize(_load_arrays(header["model"], archive), header["version"])


def write_archive(file: BinaryIO, header: dict[str, Any], arrays: list[Array]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = bytes(_DIGEST_LENGTH)
        archive.writestr(zipfile.ZipInfo(_HEADER_NAME), json.dumps(header, allow_nan=False, separators=(",", ":")))
        for index, array in enumerate(arrays):
            with archive.open(f"{index}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    digest = _compute_digest(file)
    file.seek(-_DIGEST_LENGTH, os.SEEK_END)
    file.write(digest.encode())


def _compute_digest(file: BinaryIO) -> str:
    """Hash all but the digest itself, which ends the file as the archive's comment."""
    digest = hashlib.sha256()
    size = file.seek(0, os.SEEK_END) - _DIGEST_LENGTH
    file.seek(0)
    for start in range(0, size, _READ_SIZE):
        digest.update(file.read(min(_READ_SIZE, size - start)))
    return digest.hexdigest()


def _create_unsupported_error(value: object) -> TypeError:
    return TypeError(
        f"hr.save stores only hedgerow's objects, and model is or contains {value!r}. Use joblib.dump instead."
    )


def _extract_arrays(serialized: Any, members: _Members) -> Any:
    if type(serialized) is np.ndarray:
        # A member has about 250 bytes of headers, and ensembles repeat many small arrays, so equal ones share a member.
        key = (
            (serialized.dtype, serialized.shape, serialized.tobytes())
            if serialized.nbytes <= _MAX_SHARED_BYTES
            else id(serialized)
        )
        index, _ = members.setdefault(key, (len(members), serialized))
        return {"type": "array", "index": index}
    if type(serialized) is list:
        return [_extract_arrays(item, members) for item in serialized]
    if type(serialized) is dict:
        return {key: _extract_arrays(item, members) for key, item in serialized.items()}
    if serialized is None or type(serialized) in (bool, int, float, str):
        return serialized
    if isinstance(serialized, range) or hasattr(serialized, "tolist"):  # such as a pandas Index of column names
        return _extract_arrays(codec.serialize(list(serialized), {}), members)
    raise _create_unsupported_error(serialized)


def _load_arrays(serialized: Any, archive: zipfile.ZipFile) -> Any:
    if type(serialized) is list:
        return [_load_arrays(item, archive) for item in serialized]
    if type(serialized) is not dict:
        return serialized
    if serialized.get("type") != "array":
        return {key: _load_arrays(item, archive) for key, item in serialized.items()}
    with archive.open(f"{serialized['index']}.npy") as member:
        return np.lib.format.read_array(member, allow_pickle=False)
