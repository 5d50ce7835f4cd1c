"""What the command line and exports say of an answer's evidence."""

import os
import pty
import subprocess

import pytest

from tests.support.model_server import Says
from tests.support.stack import COMMAND

RULES = "Staff may not work for a competitor. The north office has 120 desks. The south office has 45 desks."
RIGHT = "The north office has 120 desks [1]."
WRONG = "Staff may work for a competitor [1]."
SUM = "The north and south offices have 165 desks in total [1]."


@pytest.fixture
def desk(admin, name, agent, configure, folder):
    admin.add(name, folder({"rules.md": RULES}))
    configure(collections=[name])
    return agent


def test_a_doubtful_statement_is_listed_with_the_sources_words(stack, desk, model):
    model.script(Says([f"{RIGHT} {WRONG}"]))
    printed = stack.run("ask", "What are the rules for staff?", "--agent", desk).stderr
    assert printed.splitlines() == [
        "Evidence: degraded (1 of 2 statements matches the sources)",
        f"  “{WRONG}”",
        "    It differs from source [1].",
        "    [1] rules.md says: “Staff may not work for a competitor.”",
    ]
    printed = stack.run("ask", "What are the rules for staff?", "--agent", desk, "--statements").stderr
    assert "[1] rules.md says: “The north office has 120 desks.”" in printed


def test_a_calculation_is_shown_and_a_greeting_gets_no_remark(stack, desk, model):
    model.script(Says([SUM]), Says(["Hello!"]))
    assert "Calculated: 120 + 45 = 165" in stack.run("ask", "How many desks?", "--agent", desk).stderr
    assert stack.run("ask", "Hi", "--agent", desk).stderr == ""


def test_a_terminal_has_the_doubtful_statement_underlined(stack, admin, desk, model):
    model.script(Says([f"{RIGHT}\x1b[2J {WRONG}"]))
    run = admin.ask("What are the rules for staff?", agent=desk)
    screen, terminal = pty.openpty()
    environment = stack.environment | {"TERM": "xterm"}
    subprocess.run(
        [COMMAND, "runs", "show", run.id], env=environment, stdout=terminal, check=True, timeout=60
    )
    printed = os.read(screen, 10_000).decode()
    os.close(terminal)
    os.close(screen)
    assert f"{WRONG}\x1b[0m" in printed
    assert "\x1b[2J" not in printed
    assert "\x1b" not in stack.run("runs", "show", run.id).stdout


def test_an_export_says_the_same_and_a_bundle_verifies(stack, admin, desk, model, tmp_path):
    model.script(Says([f"{SUM} {WRONG}"]))
    run = admin.ask("How many desks do staff have?", agent=desk)
    exported = stack.run("runs", "export", run.id, "--format", "html").stdout
    assert "1 of 2 statements matches the sources." in exported
    assert "rules.md says: “Staff may not work for a competitor.”" in exported
    assert "Calculated: 120 + 45 = 165" in exported
    stack.run("runs", "export", run.id, "-o", tmp_path / "run.json")
    assert stack.json("verify", tmp_path / "run.json")["key_is_known"]
