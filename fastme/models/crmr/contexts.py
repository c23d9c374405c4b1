"""The context graph of labelled and unlabelled text together, however much there is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fastme.arrays import cut
from fastme.data.token_batches import TokenBatch, TokenBatches, checksum
from fastme.data.training_set import BYTES_A_TOKEN, TrainingSet
from fastme.execution.threads import Workers
from fastme.features.class_counts import rows_with_term
from fastme.features.counts import count_terms
from fastme.features.terms import Terms
from fastme.feed import Feed
from fastme.models.crmr.terms import count_words, positions_of, usual_min_df
from fastme.selection.graph import Graph
from fastme.selection.links import LinkCounts, Links
from fastme.selection.phi import estimate_phi
from fastme.text.corpus import Corpus, joined, scan
from fastme.text.inputs import read_fields

MOST_TERMS = 1 << 16  # of the graph of a large corpus


@dataclass(frozen=True)
class GraphSettings:
    n_neighbors: int
    min_df: int | None = None  # by default it follows the number of rows
    gamma: float = 0
    estimate_phi: bool = False


@dataclass
class Contexts:
    vocabularies: list[Terms]  # one a field
    df: np.ndarray  # float64: the rows that hold each term
    n_rows: int
    min_df: int
    phi: float | None
    graph: Any  # a Graph; of a sample, the Links that it proposes


def find_contexts(data: TrainingSet, unlabeled: Any, plan: GraphSettings) -> Contexts:
    """`unlabeled` is None, texts or a Feed. `data.confirm_unlabeled` must have seen it."""
    pool = data if unlabeled is None else _pooled(data, unlabeled)
    plan = replace(plan, min_df=plan.min_df or usual_min_df(len(pool)))
    if not pool.large:
        return pool.on_sample("contexts", _of_corpora, plan, False)
    return pool.checkpoint.once("contexts", partial(_of_batches, pool, plan))


def _of_corpora(data: TrainingSet, plan: GraphSettings, sample: bool) -> Contexts:
    workers, corpora, min_df = data.workers, data.corpora, plan.min_df or 1
    most = min(data.max_terms, MOST_TERMS) if sample else data.max_terms
    vocabularies, counts, df = count_words(corpora, min_df, workers, most)
    rows = positions_of(counts, vocabularies, corpora, workers) if plan.gamma else counts
    phi = None
    if plan.estimate_phi and len(df):
        phi = estimate_phi(counts, rows, plan.n_neighbors, plan.gamma, workers)
    graph = (Links.propose if sample else Graph.build)(rows, plan.n_neighbors, workers, plan.gamma)
    return Contexts(vocabularies, df, len(data), min_df, phi, graph)


def _of_batches(pool: TrainingSet, plan: GraphSettings) -> Contexts:
    """One pass, whose tasks each take about as many tokens as the sample has."""
    batches, job = pool.batches, pool.job
    assert batches is not None
    found = pool.on_sample("links", _of_corpora, plan, True)
    links, located = found.graph, batches.located()
    shared, groups = job.share((found.vocabularies, links)), cut(batches.ends(), pool.sample_tokens)

    def count(group: slice) -> tuple[LinkCounts, np.ndarray]:
        handles, rows = map(list, zip(*located[group], strict=True))
        return job.call(_count_links, handles, rows, shared)

    saved = job.checkpoint.load("link-counts")
    done, tally, df = saved or (0, links.no_tally(), np.zeros(len(links)))
    for own, own_df in job.shard_workers.stream(count, groups[done:]):
        done, tally, df = done + 1, tally.add(own), df + own_df
        del own
        job.checkpoint.save("link-counts", (done, tally, df))
        pool.progress("finding contexts", 0.1 * done / len(groups))
    return replace(found, df=df, n_rows=len(pool), graph=links.graph(tally, plan.n_neighbors, job))


def _count_links(
    workers: Workers,
    batches: Sequence[TokenBatch],
    chosen: list[np.ndarray | None],
    shared: tuple[list[Terms], Links],
) -> tuple[LinkCounts, np.ndarray]:
    vocabularies, links = shared
    tally, df = links.no_tally(), np.zeros(len(links))
    for batch, own in zip(batches, chosen, strict=True):
        corpora = batch.corpora()
        rows = count_terms(vocabularies, corpora, workers)[0]
        rows = positions_of(rows, vocabularies, corpora, workers) if links.gamma else rows
        rows = rows if own is None else rows.take(own)
        df += rows_with_term(rows, workers)
        links.count(rows, tally, workers)
    return tally, df


def _pooled(data: TrainingSet, unlabeled: Any) -> TrainingSet:
    """The labelled rows as one class and the others as a second, so that a sample has both."""
    try:
        more = _read(data, unlabeled)
    except (TypeError, ValueError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(
            f"unlabeled: {error}"
        ) from None
    if data.checkpoint.wanted:
        sums = more.checksums if isinstance(more, TokenBatches) else [checksum(TokenBatch.of(more))]
        data.checkpoint.confirm("unlabeled-tokens", sums)
    n_more = len(more.lengths) if isinstance(more, TokenBatches) else len(more[0])
    labels = np.repeat(np.arange(2, dtype=np.int32), [len(data), n_more])
    pool = replace(data, classes=np.arange(2), labels=labels, soft=None, texts=None, groups=None)
    pool.weights = np.broadcast_to(1.0, labels.shape)
    room = -1 if data.batches else data.sample_tokens - data.n_tokens
    if isinstance(more, list) and sum(len(corpus.ids) for corpus in more) <= room:
        pairs = zip(data.corpora, more, strict=True)
        return replace(pool, corpora=[joined(pair, data.workers) for pair in pairs])
    first, second = (
        own
        if isinstance(own, TokenBatches)
        else TokenBatches.split(own, data.tokenizer, False, data.job)
        for own in (data.batches or data.corpora, more)
    )
    data.job.plan(data.scale, len(labels))
    return replace(pool, corpora=[], batches=first.followed_by(second))


def _read(data: TrainingSet, unlabeled: Any) -> TokenBatches | list[Corpus]:
    tokenizer = data.tokenizer
    if not isinstance(unlabeled, Feed):
        fields = read_fields(unlabeled, tokenizer, data.n_fields, data.field_names)
        if sum(int(field.offsets[-1]) for field in fields) > BYTES_A_TOKEN * data.sample_tokens:
            return TokenBatches.scan(fields, tokenizer, False, data.job)
        return [scan(field, tokenizer, data.workers, sort=False) for field in fields]
    named = {"text": data.field_names} if data.field_names else None
    feed = unlabeled.without_labels(data.columns or named)
    if (n_fields := len(feed.columns["text"])) != data.n_fields:
        raise ValueError(f"it has {n_fields} text column(s), the labelled rows {data.n_fields}")
    on_rows = data.job.row_counter(data.scale, data.progress, len(data))
    name = None if callable(tokenizer.split) or feed.identity() is None else "unlabeled-part"
    batches, batch_labels = TokenBatches.read(
        feed, tokenizer, False, data.job, on_rows, name, keep_texts=False
    )
    feed.targets(batch_labels)  # for its checks
    return batches
