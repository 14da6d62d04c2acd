import gzip
import io
import random
import tarfile
import tempfile
import zipfile

import pytest

from tests.support.packing import archive
from tests.support.profiles import write
from tests.support.stores import contents, files_of, night, nights, statuses
from tfprof_etl import Error, Store
from tfprof_etl.discovery import archives, compression

pytestmark = pytest.mark.usefixtures("no_workers")

SUFFIXES = [".zip", ".tar", ".tar.gz", ".tar.zst", ".tar.xz", ".tar.bz2"]


def write_logs(folder):
    logs = nights(folder / "plain/logs", 2)
    write(logs / "job/profile-labels.json", b'{"team": "vision"}')
    write(logs / "job/night2/weights.bin", random.Random(1).randbytes(20_000))
    return logs


@pytest.fixture
def logs(tmp_path):
    return write_logs(tmp_path)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """What a store holds of the folder itself."""
    folder = tmp_path_factory.mktemp("unpacked")
    (store := Store(folder / "store")).ingest(write_logs(folder))
    return contents(store)


@pytest.fixture
def profile(tmp_path):
    return night(tmp_path / "plain", 1).read_bytes()


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.iterdir())


def names(result):
    return [run.name for run in result.runs]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("inside", ["", "./", "logs/"])
def test_an_archive_is_the_folder_that_it_holds(store, logs, unpacked, tmp_path, suffix, inside):
    members = {inside + name: content for name, content in files_of(logs).items()}
    path = write(tmp_path / f"backup{suffix}", archive(suffix, members))
    assert statuses(store.ingest(path, jobs=1)) == {"new": 2}
    assert contents(store) == unpacked
    assert [run["labels"] for run in store.runs()] == [{"team": "vision"}] * 2
    for again in (path, logs):
        assert statuses(store.ingest(again)) == {"unchanged": 2}


@pytest.mark.parametrize(
    ("path", "member", "name"),
    [
        ("job/night7.zip", "profile_1", "job/night7"),
        ("job/night7.tgz", "night7/profile_1", "job/night7"),
        ("logs.zip", "night7/profile_1", "logs/night7"),
        ("2026-03-09.zip", "unet/profile_1", "2026-03-09/unet"),
        ("unet.zip", "plugins/profile/2026_03_09_04_15_00/profile_1", "unet/2026_03_09_04_15_00"),
        ("logs.zip", "logs\\job\\night7\\profile_1", "job/night7"),
        ("download", "logs/job/night7/profile_1", "job/night7"),
    ],
)
def test_runs_are_named_as_if_it_were_unpacked(store, tmp_path, profile, path, member, name):
    members = {member: profile, "__MACOSX/._logs": b"\0\5", ".DS_Store": b"\0"}
    packed = write(tmp_path / path, archive(".tar.gz" if path.endswith("tgz") else ".zip", members))
    assert names(store.ingest(packed, dry_run=True)) == [name]


def test_workers_read_it_and_labels_above_it_hold(store, logs, tmp_path):
    write(tmp_path / "in/profile-labels.json", b'{"site": "b"}')
    members = {f"{name}.gz": gzip.compress(content) for name, content in files_of(logs).items()}
    store.ingest(write(tmp_path / "in/logs.tar.gz", archive(".tar.gz", members)), jobs=2)
    assert [run["labels"] for run in store.runs()] == [{"site": "b", "team": "vision"}] * 2


@pytest.mark.parametrize("suffix", [".zip", ".tar"])
def test_no_name_of_a_member_is_written_to(store, tmp_path, profile, suffix):
    members = {
        "../../up/profile_1": profile,
        f"{tmp_path}/root/profile_1": profile,
        "a/../../b/profile_1": profile,
    }
    path = write(tmp_path / "in" / f"logs{suffix}", archive(suffix, members))
    before = files_of(tmp_path)
    assert statuses(store.ingest(path)) == {"new": 3}
    assert {
        name for name in files_of(tmp_path).keys() - before.keys() if not name.startswith("store/")
    } == set()
    assert all(run["source"].startswith(f"{path}/") and ".." not in run["source"] for run in store.runs())


def test_a_hard_link_is_its_file_and_a_symbolic_one_is_not_followed(store, tmp_path, profile):
    outside = write(tmp_path / "outside/profile_1", profile)
    path = write(tmp_path / "logs.tar", archive(".tar", {"job/1/profile_1": profile}))
    with tarfile.open(path, "a") as tar:
        for number, kind, target in [
            (2, tarfile.LNKTYPE, "job/1/profile_1"),
            (3, tarfile.SYMTYPE, str(outside)),
        ]:
            link = tarfile.TarInfo(f"job/{number}/profile_1")
            link.type, link.linkname = kind, target
            tar.addfile(link)
    result = store.ingest(path)
    assert names(result) == ["job/1", "job/2"]
    assert [(item.path, item.is_suspect) for item in result.passed_over] == [
        (f"{path}/job/3/profile_1", True)
    ]


def test_a_bad_member_is_refused_by_its_name(store, tmp_path, profile):
    members = {"job/1/profile_1": profile, "job/2/profile_1": profile[:-9], "job/3/profile_1": b""}
    result = store.ingest(path := write(tmp_path / "logs.zip", archive(".zip", members)))
    assert names(result) == ["job/1"]
    assert [error.path for error in result.refused] == [f"{path}/job/{night}/profile_1" for night in (2, 3)]


def test_a_profile_longer_than_the_head_is_whole(store, tmp_path, profile, monkeypatch):
    monkeypatch.setattr(archives, "_HEAD_BYTES", len(profile) // 2)
    result = store.ingest(write(tmp_path / "logs.zip", archive(".zip", {"job/1/profile_1": profile})))
    assert (names(result), result.refused) == (["job/1"], [])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_cut_archive_is_refused_whole(store, logs, tmp_path, suffix):
    packed = archive(suffix, files_of(logs))
    size = len(packed.rstrip(b"\0"))
    for cut in {0, 100, size - 5, *range(512, size, 512)}:
        path = write(tmp_path / f"logs{suffix}", packed[:cut])
        result = store.ingest(path, dry_run=True)
        assert (names(result), [error.path for error in result.refused]) == ([], [str(path)]), cut


@pytest.mark.parametrize("suffix", [".zip", ".tar", ".tar.gz", ".tar.zst"])
def test_damage_anywhere_ends_in_a_refusal_or_a_result(store, tmp_path, profile, suffix):
    packed, chance = (
        archive(suffix, {"job/1/profile_1": profile, "job/2/profile_1": profile}),
        random.Random(2),
    )
    refused = 0
    for _ in range(150):
        damaged = bytearray(packed)
        damaged[chance.randrange(len(packed.rstrip(b"\0")))] = chance.randrange(256)
        result = store.ingest(write(tmp_path / f"logs{suffix}", bytes(damaged)), dry_run=True)
        refused += bool(result.refused)
        assert result.refused or result.passed_over or len(result.runs) == 2
    assert refused


def test_a_password_is_named(store, tmp_path, profile):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as zipped:
        zipped.writestr("profile_1", profile)
        zipped.infolist()[0].flag_bits |= 1
    (error,) = store.ingest(write(tmp_path / "logs.zip", packed.getvalue())).refused
    assert "password" in error.cause


@pytest.mark.parametrize("suffix", [".zip", ".tar.gz"])
def test_a_bomb_does_not_fill_the_disk(store, tmp_path, profile, monkeypatch, suffix):
    monkeypatch.setattr(compression, "FREE_UNPACKED_BYTES", 1 << 20)
    path = write(tmp_path / f"logs{suffix}", archive(suffix, {"profile_1": profile * 20 + bytes(20 << 20)}))
    assert ["over 200 times" in error.cause for error in store.ingest(path).refused] == [True]


def test_no_room_for_the_copies_is_no_fault_of_the_archive(store, tmp_path, profile, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(Error, match="set TMPDIR"):
        store.ingest(write(tmp_path / "logs.zip", archive(".zip", {"profile_1": profile})))
