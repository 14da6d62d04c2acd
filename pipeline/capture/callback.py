"""A Keras callback that makes each training batch a step."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from importlib import import_module
from typing import Any


def make_callback(step: Callable[[], AbstractContextManager[object]]) -> Any:
    # tf-keras needs its own base class, and Keras 3 accepts that one too.
    keras = sys.modules.get("tf_keras") or import_module("keras")

    class CaptureCallback(keras.callbacks.Callback):  # type: ignore[misc, name-defined]
        def __init__(self) -> None:
            super().__init__()
            self._supports_tf_logs = True  # or tf-keras waits for the metrics of every batch
            self._batch = ExitStack()

        def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
            self._batch.close()
            self._batch.enter_context(step())

        def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
            self._batch.close()

        # A batch that finds the data at its end begins, and never ends.
        def on_test_begin(self, logs: Any = None) -> None:
            self._batch.close()

        def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
            self._batch.close()

    return CaptureCallback()
