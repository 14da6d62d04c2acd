import os
from contextlib import suppress

import pytest

from tests.support.servers import Proxy, aws_environment, s3_server, wait_until


@pytest.fixture
def runs(tmp_path):
    return tmp_path / "runs"


@pytest.fixture(scope="session")
def _s3(tmp_path_factory):
    with (
        s3_server(tmp_path_factory.mktemp("s3")) as port,
        Proxy(port) as proxy,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        patch.setenv("FSSPEC_CONFIG_DIR", str(tmp_path_factory.mktemp("fsspec")))
        for name, value in aws_environment(proxy.server_port).items():
            patch.setenv(name, value)
        import s3fs

        # The tests' own client retries: just after its start, SeaweedFS may fail a burst of uploads.
        direct = s3fs.S3FileSystem(
            endpoint_url=aws_environment(port)["AWS_ENDPOINT_URL"],
            use_listings_cache=False,
            config_kwargs={"retries": {"max_attempts": 8, "mode": "standard"}},
        )

        def takes_objects():  # SeaweedFS listens before it has anywhere to put them
            with suppress(OSError):
                direct.makedirs("fleet", exist_ok=True)
                return direct.pipe_file("fleet/ready", b"yes")
            return None

        wait_until(takes_objects, "the S3 server to take objects")
        yield proxy, direct
        proxy.shutdown()


@pytest.fixture
def proxy(_s3):
    """All that the product asks of the S3 server goes through this."""
    _s3[0].reset()
    return _s3[0]


@pytest.fixture
def s3(_s3):
    """The S3 server itself, as an fsspec filesystem."""
    return _s3[1]


@pytest.fixture
def bucket(proxy, tmp_path, monkeypatch):
    """The URL of an empty folder."""
    monkeypatch.setenv("TFPROF_ETL_CACHE", str(tmp_path / "cache"))
    return f"s3://fleet/{os.urandom(4).hex()}"
