"""A vLLM plugin with stand-ins, in plain PyTorch, for the CPU kernels that the wheel lacks."""

import importlib


def platform_class() -> str:
    return "labcpu.platform.LabCpuPlatform"


def replace_kernels() -> None:
    importlib.import_module("labcpu.kernels")
