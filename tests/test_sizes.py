"""Sizes as people write them."""

import pytest

from fastme import checks


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2MB", 2_000_000),
        ("2MiB", 2 << 20),
        ("1.5GB", 1_500_000_000),
        (" 4.35 kb ", 4350),
        ("2M", 2_000_000),
        ("700", 700),
        (700, 700),
    ],
)
def test_sizes(value, expected):
    assert checks.size("max_size", value) == expected


@pytest.mark.parametrize("value", ["", "MB", "0MB", "-1", "2,5MB", "2iB", "0.5", 2.5, True, None])
def test_what_is_no_size_is_refused(value):
    with pytest.raises(ValueError, match="max_size must be"):
        checks.size("max_size", value)
