"""The search that the other tests here rely on."""

import base64

import pytest

from tests.support.product.planted import leaks, secret


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_it_finds_a_login_in_base64(user):
    assert leaks({"log": base64.b64encode(f"{user}:{secret('login')}".encode()).decode()})


def test_it_names_the_output_and_the_place():
    outputs = {"page": f"<b>{secret('token').upper()}</b>", "log": "All is well"}
    assert leaks(outputs) == {"page": {"PLANTEDTOKEN"}}


def test_an_empty_output_proves_nothing():
    with pytest.raises(AssertionError, match="Nothing to search"):
        leaks({"log": ""})
