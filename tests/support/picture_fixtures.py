"""The programs that read pictures."""

import pytest

from citewell_cli.local.programs import Programs


@pytest.fixture
def picture_programs(monkeypatch):
    """Let readers in the test's own process find the programs that local mode gives the service."""
    programs = Programs.install()
    monkeypatch.setenv("CITEWELL_TESSERACT", str(programs.tesseract))
    monkeypatch.setenv("CITEWELL_VIPS", str(programs.vips))
