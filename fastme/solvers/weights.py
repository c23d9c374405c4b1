"""The weights of a linear model, dense or sparse: scores = bias + values · weights."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from fastme.arrays import Rows, aligned_zeros, cuts_up, runs, stride_of
from fastme.execution.threads import Workers
from fastme.features.class_counts import by_class
from fastme.features.counts import to_csr
from fastme.solvers._dual import score_rows
from fastme.store.container import Arrays, expect

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Entries(NamedTuple):
    """Single weights, ordered by term and then label."""

    terms: np.ndarray
    labels: np.ndarray
    values: np.ndarray


@dataclass(eq=False)
class Weights(ABC):
    values: np.ndarray  # float32
    bias: np.ndarray  # float32 (stride,)
    n_scores: int  # one a class, except that dense weights score only the second of two

    def times(self, factor: float) -> Self:
        scale = np.float32(factor)
        return replace(self, values=self.values * scale, bias=self.bias * scale)

    def arrays(self) -> Arrays:
        """As a model file names them."""
        return {"weights": self.values, "bias": self.bias}

    @abstractmethod
    def table(self) -> "np.ndarray | csr_array":
        """A line for each term and then the bias, and a column for each class."""

    @abstractmethod
    def scores(self, rows: Rows, workers: Workers) -> np.ndarray:
        """float32 (n_rows, n_scores)."""

    @abstractmethod
    def of_terms(self, terms: np.ndarray) -> np.ndarray:
        """float32 (len(terms), n_scores)."""

    @abstractmethod
    def entries(self, terms: slice) -> Entries:
        """As few as give the same probabilities."""

    @abstractmethod
    def add(self, change: Entries) -> None:
        """In place, in any order. Labels are classes; sparse weights gain no new entry."""

    @abstractmethod
    def by_class(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each class, terms and how much each speaks for it."""


class DenseWeights(Weights):
    """`values` is (n_columns, stride); see csrc/linear.h."""

    def table(self) -> np.ndarray:
        table = np.vstack([self.values, self.bias])[:, : self.n_scores]
        return table * np.array([-0.5, 0.5], np.float32) if self.n_scores == 1 else table

    def scores(self, rows: Rows, workers: Workers) -> np.ndarray:
        every = np.arange(len(rows), dtype=np.int32)
        return score_rows(self.values, self.bias, rows, every)[:, : self.n_scores]

    def of_terms(self, terms: np.ndarray) -> np.ndarray:
        return self.values[terms, : self.n_scores]

    def entries(self, terms: slice) -> Entries:
        block = self.values[terms, : self.n_scores]
        if self.n_scores > 1:  # the softmax ignores what all classes share; this leaves most small
            block = block - np.sort(block, axis=1)[:, self.n_scores // 2, None]
        rows, labels = (ids.astype(np.int32) for ids in np.nonzero(block))
        return Entries(rows + np.int32(terms.start), labels, block[rows, labels])

    def add(self, change: Entries) -> None:
        terms, labels, values = change
        if self.n_scores == 1:
            labels, values = 0 * labels, (2 * labels - 1) * values
        np.add.at(self.values, (terms, labels), values)

    def by_class(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        terms, table = np.arange(len(self.values)), self.values[:, : self.n_scores]
        if self.n_scores == 1:
            return ((terms, sign * table[:, 0]) for sign in (-1, 1))
        means = table.mean(axis=1)
        return ((terms, own - means) for own in table.T)


@dataclass(eq=False)
class SparseWeights(Weights):
    """Term t has values[offsets[t]:offsets[t + 1]] for those labels, which rise."""

    offsets: np.ndarray  # int64 (n_columns + 1,)
    labels: np.ndarray  # int32

    def arrays(self) -> Arrays:
        return super().arrays() | {"weight_offsets": self.offsets, "weight_labels": self.labels}

    def table(self) -> "csr_array":
        from scipy.sparse import csr_array, vstack

        shape = len(self.offsets) - 1, self.n_scores
        terms = csr_array((self.values, self.labels, self.offsets), shape)
        # SciPy 1.11 stacks arrays into a matrix, whose `*` is a matrix product.
        return csr_array(vstack([terms, csr_array(self.bias[None])], "csr"))

    def scores(self, rows: Rows, workers: Workers) -> np.ndarray:
        left = to_csr(rows, workers)
        right = type(left)((self.values, self.labels, self.offsets), (left.shape[1], self.n_scores))
        return (left @ right).toarray() + self.bias

    def of_terms(self, terms: np.ndarray) -> np.ndarray:
        sizes = self.offsets[terms + 1] - self.offsets[terms]
        table, at = np.zeros((len(terms), self.n_scores), "f4"), runs(self.offsets[terms], sizes)
        table[np.repeat(np.arange(len(terms)), sizes), self.labels[at]] = self.values[at]
        return table

    def entries(self, terms: slice) -> Entries:
        offsets = self.offsets[terms.start : terms.stop + 1]
        rows = np.repeat(np.arange(terms.start, terms.stop, dtype=np.int32), np.diff(offsets))
        own = slice(offsets[0], offsets[-1])
        return Entries(rows, self.labels[own], self.values[own])

    def add(self, change: Entries) -> None:
        terms = np.unique(change.terms).astype(np.int64)
        sizes = self.offsets[terms + 1] - self.offsets[terms]
        at = runs(self.offsets[terms], sizes)
        keys = np.repeat(terms, sizes) * self.n_scores + self.labels[at]
        wanted = change.terms.astype(np.int64) * self.n_scores + change.labels
        there = np.isin(wanted, keys)
        np.add.at(self.values, at[np.searchsorted(keys, wanted[there])], change.values[there])

    def by_class(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        lists = Rows(self.offsets[:-1], self.offsets[1:], self.labels, self.values, self.n_scores)
        return ((terms, self.values[at]) for terms, at in by_class(lists))


def strided(table: np.ndarray) -> np.ndarray:
    """A copy of weights with a column for each class, in the layout of csrc/linear.h."""
    values = aligned_zeros((len(table), stride_of(table.shape[1])))
    values[:, : table.shape[1]] = np.diff(table) if table.shape[1] == 2 else table
    return values


def weights_of(table: "np.ndarray | csr_array") -> Weights:
    """Undoes `Weights.table`."""
    n_classes = table.shape[1]
    if isinstance(table, np.ndarray):
        values = strided(table)
        return DenseWeights(values[:-1], values[-1], min(n_classes, values.shape[1]))
    terms, bias = table[:-1].sorted_indices(), table[[-1]].toarray()[0]
    lists = terms.indptr.astype(np.int64), terms.indices.astype(np.int32)
    return SparseWeights(terms.data, bias, n_classes, *lists)


def restore_weights(arrays: Arrays, n_columns: int, n_classes: int) -> Weights:
    """Undoes `Weights.arrays`, and checks all that C relies on."""
    if "weight_offsets" not in arrays:
        stride = stride_of(n_classes)
        values = expect(arrays, "weights", np.float32, (n_columns, stride))
        bias = expect(arrays, "bias", np.float32, (stride,))
        return DenseWeights(values, bias, min(n_classes, stride))
    offsets = expect(arrays, "weight_offsets", np.int64, (n_columns + 1,))
    labels = expect(arrays, "weight_labels", np.int32, (int(offsets[-1]),))
    if not cuts_up(offsets, len(labels)) or (labels.view("u4") >= n_classes).any():
        raise ValueError("its sparse weights are out of order or out of range")
    values = expect(arrays, "weights", np.float32, labels.shape)
    bias = expect(arrays, "bias", np.float32, (n_classes,))
    return SparseWeights(values, bias, n_classes, offsets, labels)
