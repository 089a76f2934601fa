import threading
import time
from concurrent.futures import CancelledError

import pytest

from styleloom.core.base.progress import ignore_progress
from styleloom.core.files import parallel_encoding
from styleloom.core.files.parallel_encoding import encode_in_parallel

TIMEOUT_SECONDS = 30


@pytest.fixture(autouse=True)
def two_encoders(monkeypatch):
    monkeypatch.setattr(parallel_encoding, "get_encoder_count", lambda: 2)


def test_results_keep_their_order_when_a_later_encoder_runs_first():
    has_second_run = threading.Event()

    def encode_first(_):
        assert has_second_run.wait(TIMEOUT_SECONDS)
        return b"first"

    def encode_second(_):
        has_second_run.set()
        return b"second"

    results = encode_in_parallel([encode_first, encode_second], ignore_progress)
    assert list(results) == [b"first", b"second"]


def test_error_in_one_encoder_cancels_the_other():
    has_started, errors = threading.Event(), []

    def raise_error(_):
        assert has_started.wait(TIMEOUT_SECONDS)
        raise ValueError("first")

    def report_until_canceled(progress):
        has_started.set()
        try:
            for _ in range(100 * TIMEOUT_SECONDS):
                progress(0.5)
                time.sleep(0.01)
        except CancelledError as error:
            errors.append(error)

    with pytest.raises(ValueError, match="first"):
        list(encode_in_parallel([raise_error, report_until_canceled], ignore_progress))
    assert len(errors) == 1
