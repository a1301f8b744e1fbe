"""Fuzz one target: `python -m fuzz.run NAME SECONDS`. Findings land in build/fuzz/NAME."""

import importlib
import sys
import warnings
from pathlib import Path

import atheris

from fuzz.support import stretched


def main(name: str, seconds: str) -> None:
    # Without this, a format's crash would hide behind its fall-back to plain text.
    warnings.filterwarnings("error", "ipystream", RuntimeWarning)
    folder = Path("build/fuzz") / name
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    # Parsers are imported on first use, so the whole run stays inside the hook.
    with atheris.instrument_imports(include=["ipystream"]):
        target = importlib.import_module(f"fuzz.{name}")
        longer = [stretched(seed) for seed in target.SEEDS if isinstance(seed, str)]
        for number, seed in enumerate([*target.SEEDS, *longer]):
            data = seed.encode() if isinstance(seed, str) else seed
            (corpus / f"seed-{number}").write_bytes(data)
            target.check(data)
        flags = [f"-max_total_time={seconds}", "-max_len=400", "-len_control=0", "-timeout=10"]
        atheris.Setup([name, *flags, f"-artifact_prefix={folder}/", str(corpus)], target.check)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
