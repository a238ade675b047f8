"""einsum's notation. Once parsed, each index is one letter, those within "..." included."""

import functools
import itertools
import operator
import string
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

_NUMBERED = string.ascii_uppercase + string.ascii_lowercase  # NumPy's letters for integer labels


class Labels(NamedTuple):
    inputs: tuple[str, ...]
    output: str

    def __str__(self) -> str:
        return f"{','.join(self.inputs)}->{self.output}"


def spare_letters(used: Container[str]) -> Iterator[str]:
    return (letter for letter in map(chr, itertools.count(ord("A"))) if letter.isalpha() and letter not in used)


def operand_name(position: int, count: int) -> str:
    return "ab"[position] if count == 2 else f"operand {position}"


@functools.lru_cache(4096)
def parse(subscripts: str, *ranks: int) -> Labels:
    """Without "->", the output has "..." and then the letters that appear once, in alphabetical order."""
    inputs, arrow, output = "".join(subscripts.split()).partition("->")
    terms = inputs.split(",")
    if len(terms) != len(ranks):
        given = "1 operand is" if len(ranks) == 1 else f"{len(ranks)} operands are"
        raise ValueError(f"{given} given, but the subscripts {subscripts!r} name {len(terms)}")
    for term in (*terms, output):
        for character in term.replace("...", "", 1):
            if not character.isalpha():
                raise ValueError(f"{character!r} in the subscripts {subscripts!r} is not a letter")
    if not arrow:
        output = "..." + "".join(sorted(label for label in inputs if label.isalpha() and inputs.count(label) == 1))
    for label in output.replace("...", ""):
        if output.count(label) > 1:
            raise ValueError(f"index '{label}' is repeated in the output")

    unnamed = []
    for position, (term, rank) in enumerate(zip(terms, ranks, strict=True)):
        letters = len(term.replace("...", ""))
        if letters > rank or (letters < rank and "..." not in term):
            name = operand_name(position, len(ranks))
            raise ValueError(f"{name} has {rank} dimensions, but its subscripts '{term}' name {letters}")
        unnamed.append(rank - letters)
    spare = "".join(itertools.islice(spare_letters(subscripts), max(unnamed)))
    expanded = (term.replace("...", spare[len(spare) - count :]) for term, count in zip(terms, unnamed, strict=True))
    return Labels(tuple(expanded), output.replace("...", spare))


def _index_name(label: str, subscripts: str) -> str:
    return f"index '{label}'" if label in subscripts else "an index within '...'"


def _surely(condition: Any) -> bool:
    """While PyTorch traces, an extent may depend on data. What cannot be known of it is taken to be false."""
    return bool(condition.node.guard_or_false("", 0) if hasattr(condition, "node") else condition)


def _required(condition: Any) -> bool:
    """What cannot be known is taken to be true, and the traced program checks it."""
    return bool(condition.node.expect_true("", 0) if hasattr(condition, "node") else condition)


def extents_of(subscripts: str, inputs: Sequence[str], shapes: Sequence[Sequence[int]]) -> dict[str, int]:
    """An operand's extent of 1 stretches to another operand's, but not along its own diagonal."""
    extents: dict[str, int] = {}
    for position, labels in enumerate(inputs):
        shape = shapes[position]
        for axis, label in enumerate(labels):
            extent = shape[axis]
            if label not in extents:
                extents[label] = extent
                continue
            first = labels.index(label)
            known = shape[first] if first < axis else extents[label]
            if first == axis and _surely(known == 1):
                extents[label] = extent
            elif not ((first == axis and _surely(extent == 1)) or _required(extent == known)):
                name = operand_name(position, len(inputs))
                raise ValueError(f"{_index_name(label, subscripts)} has two extents: {known}, then {extent} in {name}")
    return extents


def add_output(subscripts: str, labels: str, name: str, shape: Sequence[int], extents: dict[str, int]) -> None:
    """Checks an array of the output's shape, which gives their extents to indices that are in no input."""
    if len(shape) != len(labels):
        raise ValueError(f"{name} has {len(shape)} dimensions, but the output has {len(labels)}")
    for label, extent in zip(labels, shape, strict=True):
        if (known := extents.setdefault(label, extent)) != extent:
            raise ValueError(f"{_index_name(label, subscripts)} has two extents: {known}, then {extent} in {name}")


def output_shape(labels: str, extents: dict[str, int]) -> tuple[int, ...]:
    try:
        return tuple([extents[label] for label in labels])
    except KeyError as error:
        raise ValueError(f"index {error} is in the output alone, so nothing gives its extent") from None


def _letters(sublist: Iterable[Any]) -> str:
    def letter(label: Any) -> str:
        if label is Ellipsis:
            return "..."
        if not 0 <= operator.index(label) < len(_NUMBERED):
            raise ValueError(f"the label {label} is not within the range [0, {len(_NUMBERED)})")
        return _NUMBERED[operator.index(label)]

    return "".join(map(letter, sublist))


def from_sublists(arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """Subscripts and operands, from operands that are each followed by their labels, and then perhaps the output's."""
    if len(arguments) < 2:
        raise ValueError("einsum needs subscripts and an operand, or an operand and a list of its labels")
    subscripts = ",".join(map(_letters, arguments[1::2]))
    if len(arguments) % 2:
        subscripts += "->" + _letters(arguments[-1])
    return subscripts, arguments[:-1:2]
