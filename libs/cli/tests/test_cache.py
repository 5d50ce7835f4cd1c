import pytest

from citewell_cli.local.cache import installed


def test_an_interrupted_installation_is_done_again_and_a_whole_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        installed("program", interrupted)
    folder = installed("program", lambda folder: (folder / "whole").touch())
    assert installed("program", interrupted) == folder
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]
