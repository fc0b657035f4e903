import pytest

from tests.workloads.command import Gang


@pytest.fixture
def gang(tmp_path, capsys):
    return Gang(tmp_path, capsys)
