"""The lists of callers and callees at the end of a detail block."""

import re

from listwatch.extract.doxygen.syntax import outline, split

#: The words that open the list of callees and the list of callers, in the commoner of Doxygen's languages.
_WORDS = (
    ("References", "Referenced by"),
    ("Benutzt", "Wird benutzt von"),
    ("Références", "Référencé par"),
    ("Hace referencia a", "Referenciado por"),
    ("Referenzia", "Referenziato da"),
    ("Referências", "Referenciado por"),
    ("Referencias", "Referenciado(a) por"),
    ("Gebruikt", "Wordt aangeroepen door"),
    ("Odwołuje się do", "Odwołania w"),
    ("Перекрестные ссылки", "Используется в"),
    ("引用了", "被这些函数引用"),
    ("參考", "被參考於"),
    ("参照先", "参照元"),
    ("다음을 참조함 :", "다음에 의해서 참조됨 :"),
)
_ATTRS = {words: attr for pair in _WORDS for words, attr in zip(pair, ("references", "referenced_by"), strict=True)}
_OPENING = re.compile(f"({'|'.join(map(re.escape, _ATTRS))}) ")


def opening(text: str) -> tuple[str, str] | None:
    """The attribute that a list belongs to, and the text after its opening words."""
    match = _OPENING.match(text)
    return (_ATTRS[match[1]], text[match.end() :]) if match else None


def names_in(text: str) -> list[str]:
    """The names in `a(), B< T, N >::c(), and d.`, without the brackets that mark a function."""
    pieces = (name for piece in split(text.removesuffix(".")) for name in split(f" {piece} ", " and "))
    return [name.removesuffix("()") for name in pieces if name]


def is_list_of_names(text: str) -> bool:
    """False for a sentence that merely starts with the word "References"."""
    return text.endswith(".") and all("operator" in name or " " not in outline(name) for name in names_in(text))
