#!/bin/sh
# Stand-in for the entrypoint of NVIDIA's images, which sets library paths and runs its arguments.
export LAB_ENTRYPOINT=ran
exec "$@"
