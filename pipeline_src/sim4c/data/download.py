"""Checksummed downloads. A file appears under its name only once it is whole and right."""

import http.client
import socket
import tempfile
from pathlib import Path

from torchvision.datasets.utils import check_integrity, download_url

from sim4c.plan.errors import UserError

TIMEOUT_SECONDS = 60


def download(url: str, md5: str, folder: Path) -> None:
    name = url.rpartition("/")[2]
    if check_integrity(folder / name, md5):
        return
    folder.mkdir(parents=True, exist_ok=True)
    socket.setdefaulttimeout(TIMEOUT_SECONDS)
    fix = f"try again, or put {name} in DIR/{folder.name}/ and pass data_dir=DIR"
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        try:
            download_url(url, scratch, name, md5)
        except (OSError, http.client.HTTPException) as error:
            raise UserError(f"could not download {url} ({error}): {fix}") from error
        except RuntimeError as error:
            raise UserError(f"{url} gave something other than {name} (wrong checksum): {fix}") from error
        Path(scratch, name).replace(folder / name)
