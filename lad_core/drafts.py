"""A draft is a spec in the making, with only the keys that the user has set."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from lad_core.files import digest, read_json, write_json

Draft = dict[str, Any]


def save_draft(workspace: Path, draft: Draft) -> str:
    """Kept by content, so that tabs cannot overwrite each other's."""
    for name in (digest(draft), "latest"):
        write_json(workspace / "drafts" / f"{name}.json", draft)
    return digest(draft)


def load_draft(workspace: Path, draft_id: str = "latest") -> Draft | None:
    with suppress(OSError, ValueError):
        if draft_id.isalnum():
            return dict(read_json(workspace / "drafts" / f"{draft_id}.json"))
    return None
