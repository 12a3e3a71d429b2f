import json
from pathlib import Path

import tomllib

PACKAGE = Path(__file__).resolve().parent.parent
ROOT = PACKAGE.parent.parent


def described_in(folder: Path) -> object:
    read = tomllib.loads((folder / "pyproject.toml").read_text())
    project, maturin = read["project"], read["tool"]["maturin"]
    for table, key in [(project, "readme"), (maturin, "manifest-path"), (maturin, "python-source")]:
        table[key] = (folder / table[key]).resolve(strict=True)
    return read["build-system"], project, maturin


def test_the_root_describes_the_same_package() -> None:
    assert described_in(ROOT) == described_in(PACKAGE)


def test_the_npm_package_has_the_kernels_version() -> None:
    kernel = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]
    npm = json.loads((ROOT / "clients/typescript/package.json").read_text())
    assert (npm["version"], npm["license"]) == (kernel["version"], kernel["license"])
