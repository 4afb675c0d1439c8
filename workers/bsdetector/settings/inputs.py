"""Settings for reading files."""

from pydantic import field_validator

from bsdetector.settings.group import Group


class InputSettings(Group):
    """Files"""

    encoding: str | None = None
    """The encoding of the files that commands read, such as `windows-1250`. Unset, it is UTF-8."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except (LookupError, UnicodeError):
            raise ValueError("is not a known text encoding, such as utf-8 or windows-1250") from None
        return name
