import os

from citewell.files import find_files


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
