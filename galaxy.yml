---
namespace: sparkrig
name: cluster
version: 0.9.0
readme: README.md
authors:
  - The sparkrig maintainers
description: Turns NVIDIA DGX Sparks into a verified inference cluster. Nothing fails silently.
license:
  - Apache-2.0
tags: [infrastructure, linux, networking, nvidia, rdma, llm]
repository: ""
dependencies: {}
build_ignore:
  - ".*"
  - "*/__pycache__"
  - Makefile
  - ansible.cfg
  - collections
  - dist
  - group_vars
  - inventory
  - molecule
  # Shipped, this link would outrank the user's own inventory.
  - playbooks/group_vars
  - pyproject.toml
  - requirements-dev.txt
  - site.yml
  - src
  - tests
  - tools
