"""The state file."""

import pytest

from laravel_queue_exporter.daemon.state.file import StateFile
from laravel_queue_exporter.model.saved_state import FORMAT_VERSION, SavedState
from tests.support.simulation.driver import Run
from tests.support.simulation.store import SimulatedStore


def state_in(folder):
    return StateFile(folder, "state.json", SavedState, FORMAT_VERSION)


def test_what_a_store_saves_comes_back_whole(tmp_path):
    runs = [Run(-5, 200, skew=10, timeout=0), Run(0.2, 200, "other", timeout=120)]
    store = SimulatedStore("redis", runs, lease=90, retry_after=90).run_until(150)
    saved = SavedState(stores={"redis": store.state.save()})

    state_in(tmp_path / "new").save(saved)

    assert store.breaches
    assert state_in(tmp_path / "new").load() == saved


@pytest.mark.parametrize("text", ["", '{"version": 1, "stores": 7}', '{"version": 99}', "\0\0\0"])
def test_a_file_that_cannot_be_used_is_renamed_unharmed(tmp_path, caplog, text):
    (tmp_path / "state.json").write_text(text)

    assert state_in(tmp_path).load() == SavedState()
    assert (tmp_path / "state.set-aside").read_text() == text
    assert "It was renamed to state.set-aside" in caplog.text


def test_a_folder_that_cannot_be_written_gives_one_warning(tmp_path, caplog):
    (tmp_path / "file").touch()
    state = state_in(tmp_path / "file" / "state")

    state.save(state.load())
    state.save(SavedState())

    assert caplog.text.count("State cannot be saved") == 1
