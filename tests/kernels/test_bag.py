import pytest
from hypothesis import given, strategies as st

from fastme.features.counts import count_terms, first_columns
from fastme.features.terms import Terms
from tests.kernels import inputs
from tests.reference import bag as twin
from tests.reference.scan import split


def check(training, fields, options, lead=False):
    vocabularies = [
        Terms.find(inputs.scanned(training, own["edges"]), inputs.INLINE, **own) for own in options
    ]
    for terms in vocabularies:
        terms.lead = lead
    rows, unknown = count_terms(vocabularies, list(map(inputs.scanned, fields)), inputs.INLINE)
    firsts = first_columns(vocabularies).tolist()
    for row, entries in enumerate(inputs.entries_of(rows)):
        expected = []
        for f, terms in enumerate(vocabularies):
            counts, n_unknown = twin.count(terms, split(fields[f][row]), firsts[f])
            assert unknown[row, f] == n_unknown
            expected += counts.items()
        assert entries == expected  # in order of arrival, field by field


@given(
    st.lists(inputs.sentences, max_size=6),
    st.lists(inputs.sentences, max_size=4),
    st.lists(inputs.term_options, min_size=1, max_size=2),
)
def test_count_rows(simd, training, unseen, options):
    texts = training + unseen
    check(training, [texts, texts[::-1]][: len(options)], options)


@pytest.mark.parametrize("lead", [False, True])
def test_a_text_that_outgrows_the_table(simd, lead):
    long = " ".join(f"w{i * i % 4001}" for i in range(6000))
    options = {"order": 3, "gram_range": (2, 3), "edges": True}
    check([long[:20_000]], [["w1 w4", long, "w1 new w4", long[:9000]]], [options], lead)
