"""Single dispatch that registers a library's types when it first meets one of them."""

from collections.abc import Callable
from functools import partial, singledispatch
from typing import Any


class LazyDispatcher:
    """Calls the function that is registered for the type of its first argument.

    Args:
        func_or_name: Names the dispatcher in errors. Its body is never run.

    Attributes:
        dispatcher: The `functools.singledispatch` function that holds the registrations.
    """

    def __init__(self, func_or_name: Callable[..., Any] | str) -> None:
        self.__name__ = func_or_name if isinstance(func_or_name, str) else func_or_name.__name__
        self.dispatcher = singledispatch(lambda value, *_, **__: self._refuse(type(value)))
        self._waiting: dict[str, list[Callable[[], Any]]] = {}

    def register(self, cls: Any, func: Callable[..., Any] | None = None) -> Any:
        """Register a function for a class or a tuple of classes. It also works as a decorator."""
        if func is None:
            return partial(self.register, cls)
        for one in cls if isinstance(cls, tuple) else (cls,):
            self.dispatcher.register(one, func)
        return func

    def register_lazy(self, module_name: str, func: Callable[[], Any] | None = None) -> Any:
        """Run `func`, which registers types, when a type of that top-level package comes up."""
        if func is None:
            return partial(self.register_lazy, module_name)
        self._waiting.setdefault(module_name, []).append(func)
        return func

    def dispatch(self, obj_or_type: Any) -> Callable[..., Any]:
        """Return the function for a type or an object. If there is none, that function raises."""
        cls = obj_or_type if isinstance(obj_or_type, type) else type(obj_or_type)
        for package in (base.__module__.partition(".")[0] for base in cls.__mro__):
            for register in self._waiting.get(package, ()):
                register()
            self._waiting.pop(package, None)  # Only now, or another thread would find nothing.
        return self.dispatcher.dispatch(cls)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Call the function for the first argument."""
        return self.dispatch(args[0])(*args, **kwargs)

    def _refuse(self, cls: type) -> Any:
        raise NotImplementedError(
            f"`{cls.__module__}.{cls.__name__}` has no registered implementation of {self.__name__}"
        )


def lazy_singledispatch(func: Callable[..., Any] | str) -> LazyDispatcher:
    """Return a dispatcher with a function's name, or with this name."""
    return LazyDispatcher(func)
