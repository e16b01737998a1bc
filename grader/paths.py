"""Where the project's own files are, installed or in a checkout."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent
DATASETS = ROOT / "datasets"
REFERENCE = ROOT / "reference"
TEMPLATES = ROOT / "student_template"


def cache_folder() -> Path:
    """Downloads, practice data and whatever else can be made again."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("GRADER_CACHE") or user_cache_path("ml-grader")).resolve()
