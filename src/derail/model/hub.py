"""Fetching a model's files from the Hugging Face hub, without a long wait when offline."""

from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from http import HTTPStatus
from pathlib import Path
from typing import Any

from huggingface_hub import constants, get_session, model_info, snapshot_download
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    LocalEntryNotFoundError,
    RepositoryNotFoundError,
)
from huggingface_hub.utils.tqdm import (
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
)

from derail.model.large_files import download_to_cache

# Data only: never a model's Python files, and never pickled weights.
WEIGHTS = "model*.safetensors"
WANTED = ["*.json", WEIGHTS, "merges.txt", "tokenizer.model", "chat_template.jinja"]
PROBE_SECONDS = 4


class OfflineError(ConnectionError):
    """A model is not on this machine, and for now the hub cannot give it."""


def downloaded(hub_id: str) -> Path | None:
    """The model's folder, if an earlier download finished."""
    try:
        folder = Path(
            snapshot_download(
                hub_id, allow_patterns=WANTED, ignore_patterns="*/*", local_files_only=True
            )
        )
    except LocalEntryNotFoundError:
        return None
    needed = ("config.json", "tokenizer.json", "*.safetensors")
    return folder if all(any(folder.glob(pattern)) for pattern in needed) else None


def reachable() -> bool:
    """One short try. The hub's own client would back off for 20 seconds and more."""
    try:
        get_session().head(constants.ENDPOINT, timeout=PROBE_SECONDS)
    except Exception:  # whichever HTTP library this release of the client uses
        return False
    return True


def refusal(hub_id: str, error: HfHubHTTPError) -> Exception:
    """Why the hub answered with an error, and what to do about it."""
    status = error.response.status_code
    if isinstance(error, GatedRepoError):
        return ValueError(
            f"{hub_id} is gated: ask for access at {constants.ENDPOINT}/{hub_id}, "
            "then run `hf auth login` with that account"
        )
    if isinstance(error, RepositoryNotFoundError) or status == HTTPStatus.NOT_FOUND:
        return ValueError(
            f"unknown model {hub_id!r}: it is no folder, and the Hugging Face hub shows no such "
            "model. Check the spelling or, if it is private, run `hf auth login`"
        )
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return OfflineError(
            f"the Hugging Face hub has had too many requests from this network (HTTP {status}): "
            "wait a few minutes, or run `hf auth login` to get an allowance of your own"
        )
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return OfflineError(
            f"the Hugging Face hub is out of order (HTTP {status}): "
            f"try again later, or load a folder that holds a copy of {hub_id}"
        )
    return ValueError(
        f"the request for {hub_id} was refused (HTTP {status}): renew your Hugging Face token with "
        "`hf auth logout` and `hf auth login`, or ask whether this network blocks the hub"
    )


@contextmanager
def impatient_and_quiet() -> Iterator[None]:
    """The client would wait for ever for a list of files, and leave its bars in a notebook."""
    session, was_quiet = get_session(), are_progress_bars_disabled()

    def limit(request: Any) -> None:
        waits = request.extensions["timeout"]
        waits |= dict.fromkeys(waits, constants.HF_HUB_DOWNLOAD_TIMEOUT)

    session.event_hooks["request"].append(limit)
    disable_progress_bars()
    try:
        yield
    finally:
        session.event_hooks["request"].remove(limit)
        if not was_quiet:
            enable_progress_bars()


def fetch(hub_id: str) -> Path:
    if folder := downloaded(hub_id):
        return folder
    offline = OfflineError(
        f"{hub_id} is not on this machine and the Hugging Face hub cannot be reached: "
        "connect once to download it, or load a folder that holds a copy"
    )
    if not reachable():
        raise offline
    try:
        # The download would hide an error here behind a half-filled folder.
        files = model_info(hub_id, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT).siblings or []
        for file in files:
            if fnmatch(file.rfilename, WEIGHTS) and "/" not in file.rfilename:
                download_to_cache(hub_id, file.rfilename)
        with impatient_and_quiet():
            return Path(snapshot_download(hub_id, allow_patterns=WANTED, ignore_patterns="*/*"))
    except Exception as error:
        answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
        if isinstance(answer, HfHubHTTPError):
            raise refusal(hub_id, answer) from error
        if isinstance(error, (OSError, ValueError)) and not (
            answer or type(error) is ConnectionError
        ):
            raise  # such as a full disk, which speaks for itself
        raise OfflineError(
            f"the download of {hub_id} broke off ({error}). Check your connection and try again: "
            "it goes on from where it stopped"
        ) from error
