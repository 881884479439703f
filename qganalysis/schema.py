"""The base of all settings: frozen, with unknown keys refused and errors in plain words."""

import re
import zlib
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Self

import pydantic

from qganalysis.errors import InputError, unknown_name


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


#: Annotation for a choice that users may type in any letter case.
AnyCase = pydantic.BeforeValidator(_lower)
Positive = Annotated[float, pydantic.Field(gt=0)]
Count = Annotated[int, pydantic.Field(gt=0)]
Seed = Annotated[int, pydantic.Field(ge=0, lt=2**31)]


def one_of(kind: str, known: Collection[str]) -> pydantic.AfterValidator:
    """Annotation for a name among `known`, in any letter case."""

    def check(typed: str) -> str:
        if (name := _lower(typed)) not in known:
            raise unknown_name(kind, name, known)
        return name

    return pydantic.AfterValidator(check)


class Settings(pydantic.BaseModel):
    """Settings that come from a card, the command line or keyword arguments."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, ser_json_inf_nan="strings"
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        cleaned: dict[str, Any] = {}
        for typed, value in values.items():
            key = str(typed).strip().lower().replace("-", "_")
            if key not in cls.model_fields:
                raise unknown_name("key", str(typed), cls.model_fields)
            if key in cleaned:
                raise ValueError(f"the key {key!r} is given twice; keep one")
            default = cls.model_fields[key].default
            if isinstance(value, bool) and type(default) in (int, float):
                raise ValueError(f"{key}: a number is needed, not {value}")
            # A key with nothing after it keeps its default.
            if value is not None or default is None:
                cleaned[key] = value
        return cleaned

    @classmethod
    def parse(cls, values: Any, where: str = "") -> Self:
        """Validate `values`, and raise `InputError` with the path of each bad key."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            problems = []
            for problem in error.errors():
                path = ".".join(str(part) for part in problem["loc"])
                text = problem["msg"].removeprefix("Value error, ")
                if problem["type"] not in ("value_error", "missing"):
                    text += f" (got {problem['input']!r:.60})"
                problems.append(f"{path}: {text}" if path else text)
            raise InputError((f"{where}: " if where else "") + "; ".join(problems)) from None


def one_or_many(value: Any) -> Any:
    """Let a list of one item be written as the item."""
    return value if isinstance(value, list | tuple) else [value]


#: Annotation for a list that users may give as its only item.
OneOrMany = pydantic.BeforeValidator(one_or_many)


def file_name(name: str) -> str:
    """A user's name as a safe name for a file or folder. Different names stay different."""
    safe = re.sub(r"[^A-Za-z0-9_+-]", "_", name)[:60]
    return safe if safe == name and name else f"{safe}-{zlib.crc32(name.encode()):08x}"
