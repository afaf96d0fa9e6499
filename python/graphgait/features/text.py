"""Columns of text as bags of words, in any language."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphgait._core.checks import Array, Matrix
from graphgait.data.table import UNSPACED, Categories, Numbers
from graphgait.storage.records import Record

#: A column keeps this many of its most frequent words, of those that two rows have.
MAX_WORDS = 1 << 15
#: Letters and digits, with the vowel signs of Arabic, Hebrew and the Indian scripts.
_WORD = re.compile(r"[\w\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff]{2,}")


def words_of(text: str) -> list[str]:
    """In lower case. Where a script has no spaces, each pair of characters is a word."""
    if text.isascii():
        return _WORD.findall(text.lower())
    text = unicodedata.normalize("NFKC", text).casefold()
    pairs = [run[i : i + 2] for run in UNSPACED.findall(text) for i in range(max(len(run) - 1, 1))]
    return _WORD.findall(UNSPACED.sub(" ", text)) + pairs


def _counted(column: Categories) -> tuple[Array, Matrix]:
    """All words, and each row's counts of them. The levels are split into words once."""
    from sklearn.feature_extraction.text import CountVectorizer

    if column.memo.get("levels") is not column.levels:
        counter = CountVectorizer(analyzer=words_of, dtype=np.float32)
        counts = counter.fit_transform([*column.levels, "never empty", ""])
        column.memo.update(levels=column.levels, counted=(counter.get_feature_names_out(), counts))
    words, counts = column.memo["counted"]
    return words, counts[column.codes]


@dataclass(frozen=True, eq=False)
class Vocabulary(Record, tag="vocabulary"):
    """A column of text, with a column of counts for each word."""

    name: str
    words: tuple[str, ...]

    @classmethod
    def fit(cls, column: Categories) -> Vocabulary:
        """From some rows of the column."""
        words, counts = _counted(column)
        rows = np.bincount(counts.indices, minlength=len(words))
        kept = np.sort(
            np.argsort(-rows, kind="stable")[: min(MAX_WORDS, np.count_nonzero(rows > 1))]
        )
        return cls(column.name, tuple(words[kept].tolist()))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words)}

    def __call__(self, column: Categories) -> Numbers:
        """The logarithms of 1 plus its words' counts. Other words are passed over."""
        import scipy.sparse as sp

        words, counts = _counted(column)
        places = np.array([self._places.get(word, -1) for word in words.tolist()])
        (known,) = np.nonzero(places >= 0)
        ones, shape = np.ones(len(known), np.float32), (len(words), len(self.words))
        return Numbers(
            sp.csr_array(counts.log1p() @ sp.csr_array((ones, (known, places[known])), shape))
        )
