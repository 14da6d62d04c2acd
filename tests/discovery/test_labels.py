import pytest

from tests.support.profiles import write
from tfprof_etl.discovery.labels import FILE_NAME, LabelFiles


def test_the_nearest_file_wins_and_values_become_text(tmp_path):
    write(tmp_path / FILE_NAME, b'{"team": "vision", "gpu": "a100"}')
    write(tmp_path / "job/1" / FILE_NAME, b'{"gpu": "h100", "tf": 2.10, "xla": true, "none": null}')
    labels, whole = LabelFiles().labels(str(tmp_path / "job/1"))
    assert labels == {"team": "vision", "gpu": "h100", "tf": "2.10", "xla": "true"}
    assert whole


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(tmp_path, encoding):
    write(tmp_path / FILE_NAME, '// set by the launcher\r\n{\r\n "by": "Zoë"\r\n}\r\n'.encode(encoding))
    assert LabelFiles().labels(str(tmp_path)) == ({"by": "Zoë"}, True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"{", "Expecting"), (b'{"a": {}}', "flat"), (b"[]", "flat"), (b'{"time": "soon"}', "is not a time")],
)
def test_a_bad_file_is_refused_once(tmp_path, content, cause):
    path = write(tmp_path / FILE_NAME, content)
    files = LabelFiles()
    assert [files.labels(str(tmp_path / run)) for run in "ab"] == [({}, False)] * 2
    (error,) = files.refused
    assert error.path == str(path)
    assert cause in error.cause
