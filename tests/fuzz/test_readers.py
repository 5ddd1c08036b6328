import pytest

from tests.fuzz.readers import READERS, attempt


@pytest.mark.parametrize("reader", READERS)
def test_random_input_is_read_or_refused_with_a_message(reader, tmp_path):
    read = [attempt(reader, seed, tmp_path) for seed in range(60)]
    assert any(read), "inputs that are all refused reach too little of the reader"
