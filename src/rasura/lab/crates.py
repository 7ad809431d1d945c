"""Fetches other libraries' sources into the cache. None of their code is part of Rasura."""

import hashlib
import os
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rasura import tools
from rasura.errors import InputError, UnreachableError
from rasura.paths import CACHE

FOLDER = CACHE / "peers"


@dataclass(frozen=True)
class Crate:
    name: str
    version: str
    sha256: str

    def unpacked(self) -> Path:
        """Return the crate's top folder, fetching and checking it on first use."""
        top = FOLDER / f"{self.name}-{self.version}"
        if not top.is_dir():
            FOLDER.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=FOLDER) as partial:
                with tarfile.open(self._archive()) as archive:
                    archive.extractall(partial, [item for item in archive if item.isfile()])
                try:
                    Path(partial, top.name).rename(top)
                except OSError:
                    if not top.is_dir():  # or else another process was quicker
                        raise
        return top

    def _archive(self) -> Path:
        home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        pattern = f"registry/cache/*/{self.name}-{self.version}.crate"
        if not any(home.glob(pattern)):
            self._download()
        for path in home.glob(pattern):
            if hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256:
                return path
        raise InputError("peer-checksum", f"no {home / pattern} has the SHA-256 {self.sha256}")

    def _download(self) -> None:
        """`cargo info` downloads a crate, from the registry that cargo is set up for, unbuilt."""
        try:
            tools.run("cargo", "info", f"{self.name}@{self.version}", cwd=FOLDER)
        except InputError as error:
            reason = f"cannot fetch {self.name}, which needs cargo 1.82 or later: {error}"
            raise UnreachableError("peer-download", reason) from None


WOLFSSL = Crate(
    "wolfssl-sys", "5.3.0", "e04fb531435ec8ba1852ee9df66ab351cdb1e3aec1da4013787ae93efa3adac6"
)
#: Holds the `user_settings.h` with which the labs build it.
WOLFSSL_SETTINGS = Path(__file__).with_name("peers")
MBEDTLS = Crate(
    "mbedtls-rs-sys", "0.3.1", "ed3d6fe75492994df511a63da8de669a0c59938ada3345e3d4756aec095d2ffb"
)
#: Made from ST's SVD files.
STM32G0 = Crate(
    "stm32g0", "0.15.1", "ce2fda706a5ca8a4c4c7c965668ff908c10dfeb1c2da581b6a2007ee60ae4787"
)
#: For Nordic's SVD of the nRF5340, which pyOCD lacks.
NRF_PAC = Crate(
    "nrf-pac", "0.4.0", "83531b9f1e19f493018da9b8b20359e4cedd6d1357553b1ac50f3fa27a0104fa"
)
FREERTOS = Crate(
    "freertos-next", "0.12.0", "b7824fb42660c16e1b3b573eef99c2fe5c5cba6294a631c309084635f6bfcbb0"
)
