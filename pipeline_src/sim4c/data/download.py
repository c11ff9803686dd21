"""Checksummed downloads. A file appears under its name only once it is whole and right."""

import http.client
import socket
import tempfile
from pathlib import Path

from torchvision.datasets.utils import check_integrity, download_url

from sim4c.data.archives import File
from sim4c.data.plain_pickle import load_plain
from sim4c.plan.errors import UserError

TIMEOUT_SECONDS = 60


def download(url: str, md5: str, folder: Path) -> None:
    """A file without an md5 has to load as a whole pickle of plain data instead."""
    name = url.rpartition("/")[2]
    if check_integrity(folder / name, md5 or None):
        return
    folder.mkdir(parents=True, exist_ok=True)
    socket.setdefaulttimeout(TIMEOUT_SECONDS)
    fix = f"try again, or put {name} in DIR/{folder.name}/ and pass data_dir=DIR"
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        try:
            download_url(url, scratch, name, md5 or None)
        except (OSError, http.client.HTTPException) as error:
            raise UserError(f"could not download {url} ({error}): {fix}") from error
        except RuntimeError as error:
            raise UserError(f"{url} gave something other than {name} (wrong checksum): {fix}") from error
        if not md5:
            load_plain(File(url, Path(scratch, name).read_bytes()))
        Path(scratch, name).replace(folder / name)
