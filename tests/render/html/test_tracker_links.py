"""The pages of a run and of its series link to the run in an experiment tracker."""

from tests.support.pages import Page, write_nights

WANDB = "https://wandb.example/team/gpt/runs/abc"
MLFLOW = "http://mlflow.example:5000/#/experiments/7/runs/abc"


QUOTED = f'{WANDB}"><script>alert(1)</script>'
NO_LINKS = [
    "javascript:alert(1)//https://a",
    "file:///mlruns",
    "https://me:pw@a.example/",
    f"{WANDB}?apiKey=a1b2",
]


def test_only_web_addresses_without_secrets_are_links_and_stay_within_their_attribute(store, cli, tmp_path):
    """Each case is a series, and each page shows all of them."""
    cases = [
        ({"wandb_url": WANDB, "mlflow_url": MLFLOW}, [MLFLOW, WANDB]),
        *(
            ({"wandb_url": url, "mlflow_url": f"{MLFLOW}{n}"}, [f"{MLFLOW}{n}"])
            for n, url in enumerate(NO_LINKS)
        ),
        ({"wandb_url": QUOTED}, [QUOTED]),
    ]
    for series, (labels, _) in zip("abcdef", cases, strict=True):
        write_nights(tmp_path / "runs" / series, nights=1, labels=labels)
    store.ingest(tmp_path / "runs", jobs=1)
    for command in ("report", "compare"):
        page = Page(cli(command, "--format", "html").stdout_bytes)
        elsewhere = [to for to in page.values("href") if not to.startswith(("#", "data:"))]
        assert elsewhere == [link for _, links in cases for link in links]
