"""The man pages and the completions cover every command and flag that --help prints."""

import re
import shutil
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from installation import InstalledTest, run

# Prints what Tab offers for the last of the arguments.
BASH = """
source "$1"; shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_gridtune "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[@]}"
"""

# zsh completes only on a terminal, so this prints what the script passes to zsh's functions.
ZSH = """
fpath=($1); autoload _gridtune
_arguments() { print -l -- ${${@%%\\[*}##*[)*]}; state=command; return 1 }
_describe() { print -l -- ${${(P)2}%%:*} }
_gridtune $2
"""


class Usage(NamedTuple):
    words: list[str]
    flags: set[str]
    commands: set[str]


def flags_in(text: str) -> set[str]:
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z0-9-]*", text))


def usages(folder: Path, *words: str) -> Iterator[Usage]:
    """That of a command, and those of all commands under it."""
    text = run(folder / words[0], *words[1:], "--help")
    options, _, rest = text.partition("\nOptions:\n")[2].partition("\n\n")
    listed = rest.partition("\nValues:\n")[0] if "[SUBCOMMAND]" in text else ""
    commands = set(re.findall(r"^  ([a-z][a-z-]*) ", listed, re.MULTILINE))
    yield Usage(list(words), flags_in(options), commands)
    for command in commands:
        yield from usages(folder, *words, command)


class Manuals(InstalledTest):
    def setUp(self) -> None:
        self.usages = [*usages(self.bin, "gridtune"), *usages(self.bin, "gridtuned")]
        self.assertIn(["gridtune", "plugin", "add"], [usage.words for usage in self.usages])

    def test_the_man_pages_have_each_flag_under_its_command(self) -> None:
        for words, flags, commands in self.usages:
            with self.subTest(words):
                page = (self.prefix / f"share/man/man1/{words[0]}.1").read_text()
                plain = re.sub(r"\\f[BIR]", " ", page.replace("\\-", "-"))
                sections = re.split(r'^\.S[HS] "?', plain, flags=re.MULTILINE)
                titles = ("OPTIONS", " ".join(words))
                found = [section for section in sections if section.startswith(titles)]
                self.assertEqual(flags - flags_in("".join(found)), set())
                for command in commands:
                    self.assertIn(f'.SS "{" ".join(words)} {command}', page)

    def test_the_man_pages_have_the_sections_that_end_the_help(self) -> None:
        for program, section, fact in (
            ("gridtune", "VALUES", "1920x1080"),
            ("gridtune", "ENVIRONMENT", "NO_COLOR"),
            ("gridtune", "EXIT STATUS", "2 for wrong usage"),
            ("gridtune", "EXAMPLES", "gridtune record \\-\\-tune"),
            ("gridtuned", "SIGNALS", "SIGHUP"),
            ("gridtuned", "SETTINGS", "keep_measurements"),
            ("gridtuned", "FILES", "/run/gridtune/socket"),
        ):
            with self.subTest(section):
                page = (self.prefix / f"share/man/man1/{program}.1").read_text()
                self.assertIn(fact, page.partition(f".SH {section}\n")[2].partition(".SH ")[0])

    def test_bash_offers_files_and_choices_only_where_they_belong(self) -> None:
        script = self.prefix / "share/bash-completion/completions/gridtune"
        bash = ("bash", "-c", "compopt() { echo files; }" + BASH, "bash", script, "gridtune")
        for typed, offered in (
            ("tune", "files"),
            ("--json plugin add", "files"),
            ("report -o", "files"),
            ("tune --size", ""),
            ("show", ""),
            ("auto", "on off"),
        ):
            with self.subTest(typed):
                self.assertEqual(run(*bash, *typed.split(), "").strip(), offered)

    def test_bash_offers_each_command_and_flag(self) -> None:
        for words, flags, commands in self.usages:
            with self.subTest(words):
                script = self.prefix / "share/bash-completion/completions" / words[0]
                bash = ("bash", "-c", BASH, "bash", script, *words)
                offered = run(*bash, "-").split() + run(*bash, "").split()
                self.assertEqual((flags | commands) - set(offered), set())

    @unittest.skipUnless(shutil.which("zsh"), "needs zsh")
    def test_zsh_offers_each_command_and_flag(self) -> None:
        folder = self.prefix / "share/zsh/site-functions"
        for words, flags, commands in self.usages:
            with self.subTest(words):
                offered = run("zsh", "-f", "-c", ZSH, "zsh", folder, " ".join(words)).split()
                self.assertEqual((flags | commands) - set(offered), set())
