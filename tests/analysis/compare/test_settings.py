import pytest

from tfprof_etl import OptionError
from tfprof_etl.analysis.compare.settings import Settings, load_config

TEXT = """# Thresholds
[compare]
min_change = "8%"
ignore = "Iterator*"

[compare.series."bert*"]
min_change = 0.2
ignore = ["größe/*"]

[compare.series.bert-large]
min_runs = 9
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_tables_add_up_however_the_file_is_saved(tmp_path, encoding, newline):
    (tmp_path / "a.toml").write_text(TEXT, encoding, newline=newline)
    config = load_config(tmp_path / "a.toml")
    assert config.settings("resnet") == Settings(min_change=0.08, ignore=("Iterator*",))
    assert config.settings("bert-large") == Settings(
        min_change=0.2, min_runs=9, ignore=("Iterator*", "größe/*")
    )


def test_the_default_file_is_optional_and_a_named_one_is_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_config(None).settings("job") == Settings()
    (tmp_path / "tfprof-etl.toml").write_text(TEXT, "utf-8")
    assert load_config(None).settings("job").min_change == 0.08
    with pytest.raises(OptionError, match=r"gone\.toml cannot be read"):
        load_config("gone.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"# one\n[compare\n", "not valid TOML.*line 2"),
        (b"[compare]\nignore = '\xe9'", "not valid TOML"),
        (b"min_change = 0.1", r"settings go under \[compare\]"),
        (b"compare = 3", "must be a table"),
        (b"[compare]\nmin_chnage = 0.1", "did you mean min_change"),
        (b"[compare]\nmin_change = 5", "a fraction below 1"),
        (b"[compare]\nmin_share = nan", "a fraction below 1"),
        (b"[compare]\nmin_share = 'x%'", "a fraction below 1"),
        (b"[compare]\nmin_runs = true", "whole number"),
        (b"[compare]\nignore = [1]", "list of names"),
        (b"[compare.series.a]\nignore_metrics = ['speed']", r'series\."a"\].*the metrics are'),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "a.toml").write_bytes(text)
    with pytest.raises(OptionError, match=rf"a\.toml.*{message}"):
        load_config(tmp_path / "a.toml")
