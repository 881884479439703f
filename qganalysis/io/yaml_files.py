"""YAML cards and filesets."""

import re
from pathlib import Path
from typing import Any

import yaml

from qganalysis.errors import InputError

#: Room for some 40,000 file names.
MAX_BYTES = 2**22
_MAX_VALUES = 10**6


class _Loader(yaml.SafeLoader):
    """Safe loading that refuses a repeated key, of which YAML would silently keep the last."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"the key {key.value!r} is given twice; keep one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
                # Keys are names, even those that look like numbers or like `no`.
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 1e5 as text, 010 as eight and 1:30 as ninety; physicists mean none of these.
_Loader.yaml_implicit_resolvers = {
    first: [(tag, form) for tag, form in resolvers if not tag.endswith((":int", ":timestamp"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
_Loader.add_implicit_resolver("!decimal", re.compile(r"[-+]?[0-9][0-9_]*$"), list("-+0123456789"))
_Loader.add_constructor("!decimal", lambda _, node: int(node.value.replace("_", "")))
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?[0-9]+\.?[0-9]*[eE][-+]?[0-9]+$"),
    list("-+0123456789"),
)


def read_yaml(path: Path) -> Any:
    """The file's content. JSON is YAML too."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path}: larger than the limit of {MAX_BYTES // 2**20} MB for a card."
            )
        return parse_yaml(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror.lower() if error.strerror else error}."
        ) from None


def parse_yaml(text: str | bytes, path: str) -> Any:
    try:
        content = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        hint = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        raise InputError(f"{path}: {line}{error.problem}.{hint}") from None
    except (yaml.YAMLError, RecursionError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path}: not YAML text ({cause}). Save it as UTF-8.") from None
    pending, count = [content], 0
    while pending:
        value, count = pending.pop(), count + 1
        if count + len(pending) > _MAX_VALUES:
            raise InputError(f"{path}: its aliases expand to over {_MAX_VALUES:,} values.")
        if isinstance(value, dict | list):
            pending.extend(value.values() if isinstance(value, dict) else value)
    return content
