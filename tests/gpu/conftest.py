"""Tells each class that starts its tests' programs together which of its tests will run."""

from typing import Any

from gpu_harness import StartedTogether


def pytest_collection_finish(session: Any) -> None:
    for item in session.items:
        cls = getattr(item, "cls", None)
        if cls and issubclass(cls, StartedTogether):
            cls.selected.append(item.name.removeprefix("test_"))
