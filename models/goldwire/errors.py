"""The exceptions that all parts of Goldwire share."""


class GoldwireError(Exception):
    """Base of every error that Goldwire raises on purpose."""


class InputError(GoldwireError):
    """A file or an argument cannot be used. The message names the file, place and cause."""
