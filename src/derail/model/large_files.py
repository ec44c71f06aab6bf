"""Downloading a model's weights so that a later try goes on where this one broke off.

The hub's own client throws a part of a file away. It finds what we put in its cache, and uses that.
"""

from http import HTTPStatus
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants, get_hf_file_metadata, get_session, hf_hub_url
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

from derail.progress import progress

PIECE = 2**16  # bytes


def download_to_cache(hub_id: str, name: str) -> None:
    url = hf_hub_url(hub_id, name)
    about = get_hf_file_metadata(url, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
    if not (about.size and about.etag and about.etag.isalnum()):
        return  # the client will judge such a file
    folder = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=hub_id, repo_type="model"))
    whole = folder / "blobs" / about.etag
    part = whole.with_suffix(".part")
    part.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(whole.with_suffix(".lock")):  # another notebook may want the same model
        if whole.exists() or any(folder.glob(f"snapshots/{about.commit_hash}/{name}")):
            return
        if not part.exists() or part.stat().st_size > about.size:
            part.write_bytes(b"")
        while (before := part.stat().st_size) < about.size:
            try:
                _append(url, part, about.size)
            except Exception:  # whichever HTTP library this release of the client uses
                if part.stat().st_size <= before:
                    raise
            if part.stat().st_size <= before:
                raise ConnectionError("the hub sent nothing")
        part.replace(whole)


def _append(url: str, part: Path, size: int) -> None:
    done = part.stat().st_size
    headers = build_hf_headers() | {"Range": f"bytes={done}-", "Accept-Encoding": "identity"}
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, headers=headers, timeout=timeout) as reply:
        hf_raise_for_status(reply)
        goes_on = reply.status_code == HTTPStatus.PARTIAL_CONTENT  # or else it sends the whole
        with part.open("ab" if goes_on else "wb") as file:
            pieces = (size - done * goes_on) // PIECE + 1
            file.writelines(progress(reply.iter_bytes(PIECE), "Downloading", pieces))
