from vllm.platforms.cpu import CpuPlatform
from vllm.platforms.interface import CpuArchEnum


class LabCpuPlatform(CpuPlatform):
    # Ray is told of one GPU on each node, and does not look for it.
    ray_device_key = "GPU"

    @classmethod
    def get_cpu_architecture(cls) -> CpuArchEnum:
        """Selects the one CPU model runner that needs no Triton."""
        return CpuArchEnum.OTHER

    @classmethod
    def import_kernels(cls) -> None:
        pass
