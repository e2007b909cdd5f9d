"""The one exception that we raise on purpose."""


class InputError(ValueError):
    """Bad input or settings. The message says where, what and how to mend it, and holds no value or name."""


class NoSubjectsError(InputError):
    """A list that has no rows, which beside other lists is no fault."""
