"""Calling a student's function, which may be in another process.

A model or a server stays with the marker, as a `Service`, and counts what it is asked for. The
function gets a `Remote` in its place. All that comes from the student's side comes as JSON.
"""

import json
import pickle
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

Reply = dict[str, Any]  # {} if nothing is written yet, and else it has "value" or "error"
Send = Callable[[str], Reply]  # takes a request to a service, and brings its reply


class Failed(Exception):
    """A student's function crashed, or gave a wrong result. The message is for the student."""


class Unwritten(Failed):
    pass


class Service:
    offered: ClassVar[tuple[str, ...]]  # the methods and attributes that a student may use

    def answer(self, request: str) -> Reply:
        try:
            name, arguments, keywords = json.loads(request)
            if name not in self.offered:
                raise ValueError(f"{name} is not offered")
            found = getattr(self, name)
            return {"value": found(*arguments, **keywords) if callable(found) else found}
        except Exception as error:  # whatever was asked for, it is the asker's to mend
            return {"error": str(error)}

    def remote(self) -> "Remote":
        """For a student's own experiments."""
        remote = Remote(self)
        remote.send = self.answer
        return remote


class Remote:
    """It knows the names that a service offers, and nothing else about it."""

    send: Send

    def __init__(self, service: Service) -> None:
        self._is_method = {name: callable(getattr(service, name)) for name in service.offered}

    def __repr__(self) -> str:
        return f"<offers {', '.join(self._is_method)}>"

    def __getattr__(self, name: str) -> Any:
        def ask(*arguments: object, **keywords: object) -> Any:
            reply = self.send(json.dumps([name, arguments, keywords], default=_plain))
            if "error" in reply:
                raise ValueError(reply["error"])
            return reply["value"]

        known = vars(self).get("_is_method", {})  # empty while it is being unpickled
        if name not in known:
            raise AttributeError(f"it has no `{name}`: it offers {', '.join(known)}")
        return ask if known[name] else ask()


def _plain(value: Any) -> object:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset | range):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be passed on: use numbers, lists or tensors")


@dataclass(frozen=True)
class Invocation:
    name: str
    arguments: tuple[Any, ...]
    through: Callable[..., object] | None  # if given, this is called, with the function first


def perform(names: Mapping[str, Any], call: Invocation, send: Send) -> Reply:
    """On the student's side. `names` are their notebook's variables."""
    if (function := names.get(call.name)) is None:
        return {}
    for argument in call.arguments:
        if isinstance(argument, Remote):
            argument.send = send
    try:
        given = call.arguments
        value = call.through(function, *given) if call.through else function(*given)
        return {"value": json.loads(json.dumps(value, default=_plain))}
    except NotImplementedError:
        return {}
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", at `{f.line}`" for f in frames if f.name in names and f.line]
        return {"error": f"{type(error).__name__}: {str(error)[:300]}{''.join(lines[-1:])}"}


@dataclass(eq=False)
class Entrant:
    """A student's notebook, as the marker sees it."""

    perform: Callable[[Invocation, Send], Reply]
    typed: Mapping[str, Any]  # its variables that hold plain values, such as the student's name

    def call(self, name: str, *arguments: Any, through: Callable[..., object] | None = None) -> Any:
        service = next((given for given in arguments if isinstance(given, Service)), None)
        passed = tuple(
            Remote(given) if isinstance(given, Service) else given for given in arguments
        )
        send = service.answer if service else lambda _: {"error": "there is nothing to ask"}
        reply = self.perform(Invocation(name, passed, through), send)
        if "value" in reply:
            return reply["value"]
        raise Failed(str(reply["error"])[:600]) if "error" in reply else Unwritten()


def in_this_process(names: Mapping[str, Any]) -> Entrant:
    """For practice. The function gets copies, just as it would from the grader."""
    return Entrant(lambda call, send: perform(names, pickle.loads(pickle.dumps(call)), send), names)
