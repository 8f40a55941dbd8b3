"""The part of a .model file that says how raw columns become the model's."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from modeldsl.core.columns import Column
from modeldsl.data.recodings import Recoding
from modeldsl.data.replay import Preparation
from modeldsl.data.steps import Draw, Factor, Fill, Let, Pool, Rename, Step
from modeldsl.export.stored.entries import Entry
from modeldsl.export.stored.expressions import (
    read_constants,
    read_expression,
    write_constants,
    write_expression,
)
from modeldsl.io.grid import Style

_DATE_ORDERS = ("dmy", "mdy")


def write_column(column: Column, with_values: bool = True) -> dict[str, Any]:
    """Its type, with its few values: a range, or what fills a gap."""
    if column.levels is not None:
        levels = {"levels": column.levels, "ordered": column.ordered, "decimal": column.decimal}
        return {"type": "category", **levels}
    values = column.values if with_values else column.values[:0]
    return {"type": column.kind, "values": values, "sign": column.sign}


def read_column(entry: Entry, *lengths: int) -> Column:
    kind = entry["type"].among(("number", "category", "date"))
    if kind == "category":
        levels, ordered = entry["levels"].levels(), entry["ordered"].flag()
        return Column(np.zeros(0, np.int32), levels, ordered, decimal=_decimal(entry["decimal"]))
    given = entry["values"].each()
    entry["values"].require(len(given) in lengths, f"a list of {lengths[-1]}")
    if kind == "number":
        return Column(entry["values"].numbers(None), sign=entry["sign"].text())
    return Column(np.array([each.date() for each in given], None if given else "M8[s]"))


def _decimal(entry: Entry) -> str | None:
    return entry.maybe(lambda mark: mark.among((".", ",")))


def _write_step(step: Step) -> dict[str, Any]:
    def of(kind: str, **settings: Any) -> dict[str, Any]:
        return {"step": kind, "column": step.target, **settings}

    match step:
        case Let(_, expression, is_new, constants):
            value = write_expression(expression)
            return of("let", value=value, is_new=is_new, constants=write_constants(constants))
        case Rename(_, old):
            return of("draw" if isinstance(step, Draw) else "rename", old=old)
        case Factor(_, first, ordered):
            return of("factor", first=first, ordered=ordered)
        case Pool(_, fewest, kept):
            return of("pool", fewest=fewest, kept=kept, share=step.share)
    assert isinstance(step, Fill)
    flags = {"is_named": step.is_named, "found_gaps": step.found_gaps}
    return of("fill", method=step.method, value=write_column(step.value), **flags)


def _read_step(entry: Entry) -> Step:
    target = entry["column"].text()
    match kind := entry["step"].among(("let", "rename", "draw", "factor", "pool", "fill")):
        case "let":
            value = read_expression(entry["value"])
            constants = read_constants(entry["constants"], [value])
            return Let(target, value, entry["is_new"].flag(), constants)
        case "rename" | "draw":
            return (Draw if kind == "draw" else Rename)(target, entry["old"].text())
        case "factor":
            return Factor(target, entry["first"].texts(), entry["ordered"].flag())
        case "pool":
            share = entry["share"].number() if "share" in entry else 0
            return Pool(target, entry["fewest"].whole(), entry["kept"].levels(), share=share)
    filler = read_column(entry["value"], 1)
    if filler.levels is not None:
        entry["value"]["levels"].each(1)
        filler = Column(np.zeros(1, np.int32), filler.levels)
    flags = entry["is_named"].flag(), entry["found_gaps"].flag()
    return Fill(target, entry["method"].text(), filler, *flags)


def write_preparation(preparation: Preparation) -> dict[str, Any]:
    return {
        "raw": {name: write_column(c, False) for name, c in preparation.raw.items()},
        "steps": list(map(_write_step, preparation.steps)),
        "columns": {name: write_column(c, False) for name, c in preparation.patterns.items()},
        "recodings": [
            {
                "step": _write_step(each.step),
                "source": each.source,
                "raw": write_column(each.raw),
                "recoded": write_column(each.recoded),
                "overlap": each.overlap,
            }
            for each in preparation.recodings
        ],
    }


def write_source(preparation: Preparation) -> dict[str, Any]:
    """What a model's preparations share: the data set, and how its file was read."""
    conventions = preparation.conventions
    return {
        "name": preparation.name,
        "origin": preparation.origin,
        "columns": sorted(preparation.column_names),
        "missing": conventions.get("missing"),
        "dates": conventions.get("dates"),
        "style": asdict(conventions.get("precedent", Style())),
    }


def read_preparation(entry: Entry, source: Entry, is_response: bool = False) -> Preparation:
    def date_order(order: Entry) -> str:
        return order.among(_DATE_ORDERS)

    style = source["style"]
    separator = style["separator"].maybe(Entry.text)
    style["separator"].require(len(separator or ",") == 1, "one character")
    conventions = {
        "missing": source["missing"].maybe(Entry.texts),
        "dates": source["dates"].maybe(date_order),
        "precedent": Style(separator, _decimal(style["decimal"]), style["dates"].maybe(date_order)),
    }
    return Preparation(
        source["name"].text(),
        {name: read_column(each, 0) for name, each in entry["columns"].items()},
        {name: read_column(each, 0) for name, each in entry["raw"].items()},
        tuple(map(_read_step, entry["steps"].each())),
        tuple(map(_read_recoding, entry["recodings"].each())),
        source["origin"].text(),
        frozenset(source["columns"].texts()),
        conventions,
        is_response,
    )


def _read_recoding(entry: Entry) -> Recoding:
    entry["step"]["step"].among(["let"])
    step = _read_step(entry["step"])
    assert isinstance(step, Let)
    raw, recoded = (read_column(entry[name], 0, 2) for name in ("raw", "recoded"))
    return Recoding(step, entry["source"].text(), raw, recoded, entry["overlap"].number())
