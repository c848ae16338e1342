"""The slug of an app's name, as Laravel puts it in default key prefixes."""

import pytest

from laravel_queue_exporter.model import names


@pytest.mark.parametrize(
    ("name", "slug"),
    [("My Shop", "my_shop"), ("my-shop", "my_shop"), (" my.shop! ", "myshop"), ("me@shop", "me_at_shop")],
)
def test_a_slug_joins_words_and_drops_punctuation(name, slug):
    assert names.slug(name) == slug
    assert names.slug(name, "-") == slug.replace("_", "-")
