"""Runners, and the parts of `salt.client` and `salt.runner` that hosted code directs minions with."""

from typing import Any, Dict, Iterator, Mapping, Optional, Sequence

from . import dunders, link

Named = Dict[str, Any]


class Runners(Mapping[str, dunders.Function]):
    """`__runners__`, which is also a runner's `__salt__`. Only the built-in ones are listed."""

    def __getitem__(self, name: str) -> dunders.Function:
        lack = link.ask("host", want="lacks_runner", name=name)
        if lack:
            raise KeyError(lack)
        return lambda *args, **kwargs: link.ask("host", want="runner", name=name, args=args, kwargs=kwargs)

    def __iter__(self) -> Iterator[str]:
        yield from link.ask("host", want="runners")

    def __len__(self) -> int:
        return len(link.ask("host", want="runners"))


runners = Runners()


class Client:
    def __init__(self, *_: object, **__: object) -> None:
        pass

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def destroy(self) -> None:
        pass


class LocalClient(Client):
    def cmd(self, *args: Any, **kwargs: Any) -> Any:
        return runners["salt.execute"](*args, **kwargs)

    def cmd_iter(self, *args: Any, **kwargs: Any) -> Iterator[Named]:
        """Gives the returns only once all have come."""
        returns = self.cmd(*args, full_return=True, **kwargs)
        return ({minion: whole} for minion, whole in returns.items() if whole)

    def cmd_async(self, tgt: Any, fun: Any, arg: Sequence[Any] = (), tgt_type: str = "glob", **kwargs: Any) -> Any:
        return link.ask("host", want="publish", kwargs=dict(kwargs, tgt=tgt, fun=fun, arg=arg, tgt_type=tgt_type))


class Caller(Client):
    def cmd(self, fun: str, *args: Any, **kwargs: Any) -> Any:
        return dunders.functions[fun](*args, **kwargs)


class RunnerClient(Client):
    def cmd(self, fun: str, arg: Sequence[Any] = (), kwarg: Optional[Named] = None, **_: object) -> Any:
        return runners[fun](*(arg or ()), **(kwarg or {}))
