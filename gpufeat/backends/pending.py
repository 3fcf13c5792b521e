"""Results on their way to the host. Code that awaits them shares its waits for the device."""

from collections.abc import Callable, Coroutine, Generator, Iterable
from functools import wraps


class Wait:
    """A lane's next wait for the device. It brings all that was asked for until then."""

    def __init__(self, finish: Callable[[], None]) -> None:
        self.finish, self.is_over = finish, False

    def __await__(self) -> Generator["Wait", None, None]:
        yield self


class Pending[T]:
    """Work that has begun, and has gone as far as it can without waiting. On the CPU it is done."""

    _value: T

    def __init__(self, work: Coroutine[Wait, None, T]) -> None:
        self._work = work
        self._wait: Wait | None = None
        self._step()

    def _step(self) -> None:
        try:
            self._wait = self._work.send(None)
        except StopIteration as stop:
            self._wait, self._value = None, stop.value

    def _held_by(self) -> Wait | None:
        """Resume the work with what has arrived, and return the wait that still blocks it."""
        while self._wait and self._wait.is_over:
            self._step()
        return self._wait

    def __await__(self) -> Generator[Wait, None, T]:
        while wait := self._held_by():
            yield wait
        return self._value

    def result(self) -> T:
        """Wait for the value now, for code that is not `async`."""
        return results([self])[0]

    def then[R](self, convert: Callable[[T], R]) -> "Pending[R]":
        async def converted() -> R:
            return convert(await self)

        return Pending(converted())


def results[T](works: Iterable[Pending[T]]) -> list[T]:
    """The values of several works. The device is waited for only when none can go on."""
    begun = list(works)
    while waits := [wait for work in begun if (wait := work._held_by())]:
        if not waits[0].is_over:  # else later work has waited by itself
            waits[0].finish()
    return [work._value for work in begun]


def eager[**P, T](function: Callable[P, Coroutine[Wait, None, T]]) -> Callable[P, Pending[T]]:
    """Makes an `async` function begin when it is called. Its result can be awaited many times."""

    @wraps(function)
    def begin(*arguments: P.args, **options: P.kwargs) -> Pending[T]:
        return Pending(function(*arguments, **options))

    return begin


def at_once[**P, T](function: Callable[P, T]) -> Callable[P, Pending[T]]:
    """Makes a function return a `Pending` that is already done, as the CPU's counters do."""

    async def call(*arguments: P.args, **options: P.kwargs) -> T:
        return function(*arguments, **options)

    return eager(call)
