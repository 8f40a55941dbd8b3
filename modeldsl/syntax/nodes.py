"""A node for each statement. Its fields are named after the grammar's rules."""

from __future__ import annotations

from dataclasses import dataclass
from typing import dataclass_transform

from modeldsl.core.errors import Span
from modeldsl.syntax.expression_nodes import Node, Number, Word


@dataclass(frozen=True)
class Formula(Node):
    response: Node | None
    terms: Node


@dataclass(frozen=True)
class Setting(Node):
    column: Word
    values: tuple[Word, ...]


@dataclass_transform(frozen_default=True, kw_only_default=True)
class _Frozen:
    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)


class Statement(_Frozen):
    keyword: str
    span: Span


class Load(Statement):
    path: Word
    alias: Word | None = None
    sheet: Word | None = None
    separator: Word | None = None
    decimal: Word | None = None
    encoding: Word | None = None
    skip: Number | None = None
    through: Number | None = None
    no_header: bool = False
    missing: tuple[Word, ...] = ()
    dates: Word | None = None
    every_row: bool = False


class LoadExample(Statement):
    example: Word
    alias: Word | None = None


class Use(Statement):
    target: Word


class List(Statement):
    pass


class Head(Statement):
    count: Number | None = None


class Describe(Statement):
    columns: tuple[Word, ...] = ()
    group: Word | None = None


class Correlate(Statement):
    columns: tuple[Word, ...] = ()


class Let(Statement):
    column: Word
    value: Node


class Factor(Statement):
    columns: tuple[Word, ...]
    levels: tuple[Word, ...] = ()
    baseline: Word | None = None
    ordered: bool = False


class Rename(Statement):
    column: Word
    new_name: Word


class Filter(Statement):
    value: Node


class Drop(Statement):
    columns: tuple[Word, ...]


class DropMissing(Statement):
    columns: tuple[Word, ...] = ()


class Fill(Statement):
    filler: Word
    columns: tuple[Word, ...] = ()


class Split(Statement):
    share: Number | None = None
    where: Node | None = None
    seed: Number | None = None
    stratify: Word | None = None
    parts: tuple[Word, ...] = ()


class MakesModel(Statement):
    formula: Formula
    alias: Word | None = None
    weights: Word | None = None
    family: Word | None = None


class Fit(MakesModel):
    pass


class Searches(MakesModel):
    criterion: Word | None = None
    keep: Node | None = None
    max: Number | None = None
    each_size: bool = False
    folds: Number | Word | None = None
    seed: Number | None = None


class Step(Searches):
    direction: Word
    start_from: Node | None = None
    enter: Number | None = None
    remove: Number | None = None
    brief: bool = False


class Subsets(Searches):
    top: Number | None = None
    within: Number | None = None


class Penalize(MakesModel):
    penalty: Word
    mix: Number | None = None
    strength: Number | Word | None = None
    folds: Number | Word | None = None
    seed: Number | None = None


class ReadsModel(Statement):
    model: Word | None = None


class Summary(ReadsModel):
    level: Number | None = None
    robust: bool = False


class Explain(ReadsModel):
    pass


class Residuals(ReadsModel):
    alias: Word | None = None


class Diagnose(ReadsModel):
    pass


class Predict(ReadsModel):
    on: Word | None = None
    at: tuple[Setting, ...] = ()
    interval: Word | None = None
    level: Number | None = None
    alias: Word | None = None


class Stability(ReadsModel):
    resamples: Number | None = None
    seed: Number | None = None


class ScoresModel(Statement):
    names: tuple[Word, ...] = ()  # a model, metrics, or a model and then metrics
    threshold: Number | None = None


class Evaluate(ScoresModel):
    on: Word | None = None


class Crossvalidate(ScoresModel):
    folds: Number | Word | None = None
    seed: Number | None = None


class ReadsModels(Statement):
    models: tuple[Word, ...] = ()


class Compare(ReadsModels):
    on: Word | None = None
    folds: Number | Word | None = None
    seed: Number | None = None


class Anova(ReadsModels):
    type: Number | None = None


class Plot(Statement):
    pair: tuple[Node, ...] = ()
    variables: tuple[Node, ...] = ()
    color: Word | None = None
    facet: tuple[Word, ...] = ()
    line: tuple[Word, ...] | None = None
    binwidth: Number | None = None
    title: Word | None = None
    to: Word | None = None


class Save(Statement):
    to: Word
    table: Word | None = None
    replace: bool = False


class Help(Statement):
    topic: Word | None = None


class Quit(Statement):
    pass
