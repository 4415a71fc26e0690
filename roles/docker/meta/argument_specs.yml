---
argument_specs:
  main:
    short_description: Docker, with the GPU proved inside a container
    options:
      docker_packages:
        description: What to install on a node that has no Docker. DGX OS has one.
        type: list
        elements: str
        default: [docker.io]
      docker_log_rotation:
        description: Bound container logs, unless the owner's daemon.json already does. Takes a restart of Docker.
        type: bool
        default: true
      docker_log_options:
        description: The log options to add.
        type: dict
        default: {max-size: 50m, max-file: "5"}
      docker_login_user_access:
        description: Add the login user to the group docker, which is as good as root.
        type: bool
        default: true
      docker_gpu_test_image:
        description: The image in which nvidia-smi must find the GPU.
        type: str
        default: ubuntu:24.04
      docker_toolkit_repository:
        description: Where the NVIDIA Container Toolkit comes from, on a node whose apt sources do not offer it.
        type: str
        default: https://nvidia.github.io/libnvidia-container
