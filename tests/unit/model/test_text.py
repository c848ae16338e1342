"""How the texts of an `Unseen` or an `Unread` are joined."""

import pytest

from laravel_queue_exporter.model.text import unseen_text


@pytest.mark.parametrize(
    ("why", "shown"),
    [
        ("Set --database-url.", "Set --database-url."),
        ("the table jobs does not exist", "Cause: the table jobs does not exist."),
        ("NOPERM this user has no permissions", "Cause: NOPERM this user has no permissions."),
        ("shop_db is unknown. Set --database-url.", "Cause: shop_db is unknown. Set --database-url."),
    ],
)
def test_sentences_stay_as_they_are_and_an_error_text_is_labelled_as_the_cause(why, shown):
    assert unseen_text("Batches are not monitored", why) == f"Batches are not monitored. {shown}"
