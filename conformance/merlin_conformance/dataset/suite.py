"""What the suites for readers and filesystems share."""


class Suite:
    """pytest runs each subclass, whatever its name, unless that sets `__test__ = False`."""

    def __init_subclass__(cls, **arguments: object) -> None:
        super().__init_subclass__(**arguments)
        if "__test__" not in vars(cls):
            cls.__test__ = True  # type: ignore[attr-defined]
