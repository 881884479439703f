"""Reading several jet tables for one purpose."""

from collections.abc import Sequence
from typing import Any

from qganalysis.errors import InputError
from qganalysis.io.table import JetTable
from qganalysis.jets.settings import definition_differences
from qganalysis.schema import one_or_many


def open_tables(sources: Any, cuts: Sequence[str] = ()) -> list[JetTable]:
    tables = [JetTable.open(source).where(*cuts) for source in one_or_many(sources)]
    if not tables:
        raise InputError("no jet tables were given.")
    return tables


def common_description(tables: Sequence[JetTable]) -> dict[str, Any]:
    """The jet definition and the observables that all `tables` share; they must agree on both."""
    definition: dict[str, Any] = {}
    for table in tables:
        own = table.summary["definition"]
        if differences := definition_differences(definition, own):
            raise InputError(
                f"{tables[0].folder} and {table.folder} hold jets built with different settings "
                f"({'; '.join(differences)}), which would pass for a difference between the jets "
                "themselves. Process them with the same settings."
            )
        definition = own | {key: value for key, value in definition.items() if value is not None}
    observables = {
        name: about
        for name, about in tables[0].summary["observables"].items()
        if all(table.summary["observables"].get(name) == about for table in tables)
    }
    return {"definition": definition, "observables": observables}


def provenance_of(tables: Sequence[JetTable]) -> list[dict[str, Any]]:
    return [
        {"folder": str(t.folder), "cuts": t.cuts, "fingerprint": t.summary.get("fingerprint")}
        for t in tables
    ]
