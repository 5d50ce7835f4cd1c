import os
from zipfile import ZipFile

from citewell.files import find_files
from tests.support.documents import zipped


def outcomes(*locations):
    return [(file.path, file.problem) for file in find_files(locations)]


def test_a_folder_gives_paths_below_it_without_clutter(folder):
    root = folder(dict.fromkeys(["a.md", "deep/b.md", ".git/config", "~$lock.docx", "Thumbs.db"], "text"))
    (root / "deep/loop").symlink_to(root)
    assert outcomes(root) == [("a.md", None), ("deep/b.md", None)]


def test_a_file_named_twice_is_added_once(folder):
    root = folder({"a.md": "text"})
    assert outcomes(root, root / "a.md") == [("a.md", None)]


def test_two_files_never_share_a_path(folder):
    first, second = find_files([folder({"a.md": "one"}), folder({"a.md": "two"})])
    assert first.problem is None
    assert f"would replace {first.location}" in second.problem


def test_what_cannot_be_added_says_why(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "empty").mkdir()
    problems = [problem for _, problem in outcomes(tmp_path / "gone", tmp_path / "pipe", tmp_path / "empty")]
    assert problems == ["no such file or folder", "not a regular file", "the folder has no files"]


def test_an_archive_is_read_like_a_folder(folder):
    inner = {"hr/a.md": "text", "../b.md": "text", "__MACOSX/._a.md": "", "more.zip": "text"}
    root = folder({"all.zip": zipped(inner), "broken.zip": "text"})
    nested = "it is an archive inside an archive; unpack it first"
    assert outcomes(root / "all.zip") == [("hr/a.md", None), ("b.md", None), ("more.zip", nested)]
    *files, broken = find_files([root])
    assert (files[0].path, b"".join(files[0].pieces())) == ("all.zip/hr/a.md", b"text")
    assert "can't be opened as a zip archive" in broken.problem


def test_what_is_too_large_is_refused_without_being_read(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(200 * 2**20 + 1)
    with ZipFile(tmp_path / "huge.zip", "w") as archive:
        archive.writestr("a.txt", "text")
        archive.getinfo("a.txt").file_size = 11 * 2**30
    [(_, too_large), (_, expands)] = outcomes(tmp_path)
    assert "limit of 200 MB" in too_large
    assert "expands to more than the limit of 100,000 files or 10 GB" in expands
