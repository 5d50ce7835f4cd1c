"""Imports a command or a service, which is most of the time that either takes to start."""

import gc
from importlib import import_module
from types import ModuleType


def load(module: str) -> ModuleType:
    gc.disable()  # an import leaves little garbage, and looking for it takes a sixth of the time
    try:
        return import_module(module)
    finally:
        gc.freeze()
        gc.enable()
