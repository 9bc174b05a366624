"""Drives a headless Chromium through its DevTools pipe, which needs no socket and no package."""

import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Optional

TIMEOUT_S = 120.0
SHIFT = 8
KEY_CODES = {"Enter": 13, "Escape": 27, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38,
             "ArrowRight": 39, "ArrowDown": 40}
FLAGS = ["--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic",
         "--no-first-run", "--disable-background-networking", "--disable-component-update",
         "--disable-sync", "--disable-extensions", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND"]

Message = dict[str, Any]
Point = tuple[float, float]


def find() -> Optional[str]:
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


class Browser:
    """One tab. `problems` gathers the page's errors, and `requests` what it tried to load."""

    def __init__(self, program: str) -> None:
        self.problems: list[str] = []
        self.requests: list[str] = []
        self.profile = tempfile.TemporaryDirectory(prefix="gtrace-browser-")
        self.log = tempfile.TemporaryFile()
        self.unread = b""
        self.last_id = 0
        self.session: Message = {}
        commands, self.commands = os.pipe()
        self.answers, answers = os.pipe()

        def place_pipes() -> None:
            high = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (commands, answers)]
            os.dup2(high[0], 3)
            os.dup2(high[1], 4)

        self.process = subprocess.Popen(
            [program, *FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else []),
             f"--user-data-dir={self.profile.name}", "about:blank"],
            stdin=subprocess.DEVNULL, stdout=self.log, stderr=self.log, close_fds=False,
            preexec_fn=place_pipes)
        os.close(commands)
        os.close(answers)
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Log", "Network", "Page"):
            self.send(f"{domain}.enable")

    def close(self) -> None:
        # Chromium exits when its command pipe is closed.
        os.close(self.commands)
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        os.close(self.answers)
        self.log.close()
        # Chromium's child processes may still be writing to the profile, so errors are ignored.
        shutil.rmtree(self.profile.name, ignore_errors=True)
        self.profile.cleanup()

    def receive(self) -> Message:
        while b"\0" not in self.unread:
            ready = select.select([self.answers], [], [], TIMEOUT_S)[0]
            more = os.read(self.answers, 1 << 20) if ready else b""
            if not more:
                self.log.seek(0)
                raise AssertionError("the browser does not answer:\n" +
                                     self.log.read()[-2000:].decode(errors="replace"))
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        message: Message = json.loads(text)
        method, details = message.get("method"), message.get("params", {})
        if method == "Runtime.exceptionThrown":
            self.problems.append(details["exceptionDetails"]["exception"]["description"])
        elif method == "Log.entryAdded" and details["entry"]["level"] == "error":
            self.problems.append(details["entry"]["text"])
        elif method == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        elif method == "Inspector.targetCrashed":
            raise AssertionError("the tab crashed")
        return message

    def send(self, method: str, **parameters: Any) -> Message:
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": parameters, **self.session}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.last_id:
            pass
        if "error" in message:
            raise AssertionError(f"{method}: {message['error']}")
        result: Message = message["result"]
        return result

    def evaluate(self, expression: str) -> Any:
        answer = self.send("Runtime.evaluate", expression=expression, awaitPromise=True,
                           returnByValue=True)
        if "exceptionDetails" in answer:
            raise AssertionError(f"{expression}: {answer['result'].get('description')}")
        return answer["result"].get("value")

    def wait_for(self, expression: str, timeout_s: float = TIMEOUT_S) -> Any:
        deadline = time.monotonic() + timeout_s
        while not (value := self.evaluate(expression)):
            if time.monotonic() > deadline or self.problems:
                raise AssertionError(f"never true: {expression} {self.problems}")
            time.sleep(0.01)
        return value

    def settle(self) -> None:
        """Waits until what the last input changed has been drawn."""
        self.evaluate("new Promise(f => requestAnimationFrame(() => requestAnimationFrame(f)))")

    def resize(self, width: int, height: int, density: float = 1) -> None:
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=density, mobile=False)

    def prefer(self, scheme: str, motion: str = "reduce") -> None:
        self.send("Emulation.setEmulatedMedia", features=[
            {"name": "prefers-color-scheme", "value": scheme},
            {"name": "prefers-reduced-motion", "value": motion}])

    def navigate(self, url: str) -> None:
        self.send("Page.navigate", url=url)
        self.wait_for(f"location.protocol === {json.dumps(url.partition(':')[0] + ':')}")

    def open(self, page: Path, fragment: str = "") -> str:
        """Loads the page afresh, and returns "ready" or "failed"."""
        self.navigate("about:blank")
        self.navigate(page.resolve().as_uri() + (f"#{fragment}" if fragment else ""))
        state: str = self.wait_for("/ready|failed/.exec(document.body?.dataset.state)?.[0]")
        self.settle()
        return state

    def mouse(self, kind: str, point: Point, **details: Any) -> None:
        self.send("Input.dispatchMouseEvent", type=kind, x=point[0], y=point[1], **details)

    def hover(self, point: Point) -> None:
        self.mouse("mouseMoved", point)
        self.settle()

    def click(self, point: Point, times: int = 1) -> None:
        for count in range(1, times + 1):
            for kind in ("mousePressed", "mouseReleased"):
                self.mouse(kind, point, button="left", clickCount=count)
        self.settle()

    def drag(self, start: Point, end: Point, modifiers: int = 0) -> None:
        middle = ((start[0] + end[0]) / 2, (start[1] + end[1]) / 2)
        for kind, point in (("mousePressed", start), ("mouseMoved", middle), ("mouseMoved", end),
                            ("mouseReleased", end)):
            self.mouse(kind, point, button="left", clickCount=1, modifiers=modifiers,
                       buttons=int(kind != "mouseReleased"))
        self.settle()

    def wheel(self, point: Point, down: float, across: float = 0) -> None:
        self.mouse("mouseWheel", point, deltaX=across, deltaY=down)
        self.settle()

    def press(self, *keys: str, modifiers: int = 0) -> None:
        for key in keys:
            for kind in ("keyDown", "keyUp"):
                self.send("Input.dispatchKeyEvent", type=kind, key=key, modifiers=modifiers,
                          text=key if len(key) == 1 and kind == "keyDown" else "",
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))
        self.settle()
