---
# meta/argument_specs.yml describes each variable.
docker_packages: [docker.io]
docker_log_rotation: true
docker_log_options: {max-size: 50m, max-file: "5"}
docker_login_user_access: true
docker_gpu_test_image: ubuntu:24.04
docker_toolkit_repository: https://nvidia.github.io/libnvidia-container
