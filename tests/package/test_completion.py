"""Shell completion and the manual page, against what --help says."""

import os
import pty
import re
import select
import subprocess

import pytest


@pytest.fixture(scope="module")
def flags(talus):
    """Those of each command."""
    commands = re.findall(r"^  (\w+)  +[A-Z]", talus("--help").stdout, re.MULTILINE)
    assert {"train", "doctor"} <= set(commands)
    return {name: re.findall(r"^  (--[\w-]+)", talus(name, "--help").stdout, re.MULTILINE) for name in commands}


def offers(talus, *words):
    return [line.split("\t")[0] for line in talus("--complete", *words).stdout.splitlines()]


def test_every_command_and_flag_is_offered(talus, flags):
    assert offers(talus, "") == list(flags)
    for command, names in flags.items():
        assert offers(talus, command, "--") == names


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("help pre", "predict"),
        ("--v", "--version"),
        ("bench inf", "infer"),
        ("bench --batch 4 --quiet inf", "infer"),
        ("bench infer inf", ""),
        ("train mlp --keep ", "best last"),
        ("train mlp --keep = ", "best last"),
        ("train mlp --keep =", "best last"),
        ("train mlp --keep=l", "--keep=last"),
        ("train mlp --keep=last --quie", "--quiet"),
        ("train mlp --dtype bf", "bf16"),
        ("train mlp --out ", ""),
        ("train -- --quie", ""),
        ("train --nonsense=", ""),
        ("nonsense ", ""),
    ],
)
def test_what_is_offered_follows_the_line(talus, line, expected):
    assert offers(talus, *line.split(" ")) == expected.split()


def type_into(shell, environment, folder, start, lines):
    """Types each line on a terminal, where a tab completes, and gives the words that the shell then ran it with."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(shell, stdin=theirs, stdout=theirs, stderr=theirs, env=environment, cwd=folder) as process:

        def enter(line, until):
            os.write(ours, f"{line}\n".encode())
            seen = ""
            while not (found := re.search(until, seen)):
                assert select.select([ours], [], [], 60)[0], seen
                seen += os.read(ours, 4096).decode(errors="replace")
            return found

        try:
            enter(f"{start}; echo rea''dy", "ready")
            return [enter(f"{line}\x01printf '<%s>' ", r"<talus>((<[^<>]*>)+)")[1] for line in lines]
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize(
    ("shell", "start"),
    [
        ("bash --norc -i", "source {}/bash-completion/completions/talus"),
        pytest.param(
            "zsh -f -i",
            "bindkey -e; fpath=({}/zsh/*(/) $fpath); autoload compinit; compinit -uD",
            marks=pytest.mark.packages,
        ),
        pytest.param(
            "fish -N -i",
            "set fish_autosuggestion_enabled 0; source {}/fish/vendor_completions.d/talus.fish",
            marks=pytest.mark.packages,
        ),
    ],
    ids=["bash", "zsh", "fish"],
)
def test_each_shell_completes(installed, tool, stranger, shell, start):
    name, *arguments = shell.split()
    (stranger.folder / "my net.json").touch()
    environment = stranger.environment | {"PATH": f"{installed}/bin:/usr/bin:/bin", "TERM": "xterm"}
    lines = {
        "talus pred\t": "<predict>",
        "talus train my\t--epo\t": "<train><my net.json><--epochs>",
        "talus train --keep la\t--dtype=bf\t": "<train><--keep><last><--dtype=bf16>",
        "talus train --out=my\t": "<train><--out=my net.json>",
    }
    found = type_into(
        [tool("setsid"), "--ctty", tool(name), *arguments],
        environment,
        stranger.folder,
        start.format(installed / "share"),
        lines,
    )
    assert found == list(lines.values())


def test_the_manual_page_has_every_command_and_flag(installed, tool, stranger, flags):
    page = installed / "share/man/man1/talus.1.gz"
    stranger(tool("mandoc"), "-Tlint", "-Werror", page)
    text = re.sub(".\b", "", stranger(tool("mandoc"), "-Tascii", page))
    common, *sections = re.split(r"^   talus ", text, flags=re.MULTILINE)
    assert [section.split()[0] for section in sections] == list(flags)
    for section, names in zip(sections, flags.values(), strict=True):
        assert set(names) <= set(re.findall(r"^ +(--[\w-]+)", common + section, re.MULTILINE))
    assert "EXIT STATUS" in sections[-1]
