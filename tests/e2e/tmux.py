"""A real terminal for a test to type in and read: a tmux server of its own, with a shell in it."""

import contextlib
import re
import shlex
import tempfile
from pathlib import Path
from typing import Callable, Union

import harness

VARIABLES = {"LC_ALL": "C.UTF-8", "NO_COLOR": "", "PS1": "$ ", "HISTFILE": "", "SHELL": "/bin/sh"}


class Tmux:
    def __init__(self, case: harness.TestCase, columns: int = 80, lines: int = 24) -> None:
        cleanups = contextlib.ExitStack()
        case.addCleanup(cleanups.close)
        # A socket's path is too short for the test's own directory.
        self.socket = Path(cleanups.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))) / "s"
        self.tmux("new-session", "-d", "-x", columns, "-y", lines, "-c", case.directory,
                  "bash", "--norc", "--noprofile")
        self.session = int(self.ask("pane_pid"))
        cleanups.callback(self.close)

    def tmux(self, *words: harness.Word, status: Union[int, None] = 0) -> str:
        return harness.run(["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *words],
                           env=VARIABLES, status=status).stdout

    def close(self) -> None:
        # A hang-up also sends SIGCONT, which makes LeakSanitizer's check at exit spin forever. So
        # the terminal's programs are killed first.
        harness.run(["pkill", "-KILL", "--session", self.session], status=None)
        self.tmux("kill-server", status=None)

    def enter(self, *command: harness.Word) -> None:
        self.tmux("send-keys", "-l", shlex.join(str(word) for word in command) + "\n")

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def resize(self, columns: int, lines: int) -> None:
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def ask(self, variable: str) -> str:
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def screen(self, with_escapes: bool = False) -> str:
        return self.tmux("capture-pane", "-p", *(["-e"] if with_escapes else []))

    def wait_for(self, wanted: Union[str, Callable[[str], object]]) -> str:
        """Returns the screen once it matches a pattern or passes a test, and is fully drawn."""
        screens = [""]

        def has_come() -> object:
            screens[0] = self.screen()
            passes = (re.search(wanted, screens[0], re.M) if isinstance(wanted, str)
                      else wanted(screens[0]))
            return passes and self.screen() == screens[0]

        try:
            harness.wait_until(has_come, str(wanted), nap_s=0.1)
        except AssertionError as error:
            raise AssertionError(f"{error}, on this screen:\n{screens[0]}") from None
        return screens[0]
