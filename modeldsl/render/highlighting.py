"""The Pygments lexer, for the prompt, reports and any tool that finds it as a plug-in."""

from __future__ import annotations

from typing import Any, ClassVar

from pygments.lexer import RegexLexer, bygroups
from pygments.token import Comment, Keyword, Name, Number, Operator, String, Text, Whitespace

from modeldsl.syntax.vocabulary import all_words, statement_words

_END = r"(?![\w.])"
_PATH = r"[^\s;#\"'“”`]+"


class ModelDslLexer(RegexLexer):
    """Keywords are not reserved, so a word beside an operator is taken for a column."""

    name = "modeldsl"
    aliases: ClassVar[list[str]] = ["modeldsl", "mdsl"]
    filenames: ClassVar[list[str]] = ["*.mdsl"]
    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"[\s;]+", Whitespace),
            (r"#.*", Comment.Single),
            (
                rf"(?i)(load)( +)(?!example )({_PATH})",
                bygroups(Keyword, Whitespace, String),
                "statement",
            ),
            (rf"(?i)(?:{'|'.join(statement_words())}){_END}", Keyword, "statement"),
            (r"(?=.)", Text, "statement"),
        ],
        "statement": [
            (r"[;\n]", Whitespace, "#pop"),
            (r"[^\S\n]+|\\\n", Whitespace),
            (r"#.*", Comment.Single),
            (r"\"[^\"\n]*\"?|'[^'\n]*'?|“[^”\n]*”?", String),
            (r"`[^`\n]*`?", Name),
            (rf"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?{_END}%?", Number),
            (r"(?!in\()[\w.]+(?=\()", Name.Function),
            (rf"(?i)(on|to)( +)({_PATH})", bygroups(Keyword.Pseudo, Whitespace, String)),
            (
                r"([-+*/^:~,=<>!(]+)(\s*)((?!not\b)[^\W\d][\w.]*(?![\w.(]))?",
                bygroups(Operator, Whitespace, Name),
            ),
            (rf"(?i)(?:{'|'.join(all_words())}){_END}(?! *[~=<>*/^:])", Keyword.Pseudo),
            (r"[\w.]+", Name),
            (r"\)", Operator),
            (r".", Text),
        ],
    }
