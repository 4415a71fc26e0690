---
# Shared by every scenario.
prerun: false
ansible:
  cfg:
    defaults:
      host_key_checking: true
      interpreter_python: /usr/bin/python3
      inject_facts_as_vars: false
      callback_result_format: yaml
      display_skipped_hosts: false
    ssh_connection:
      pipelining: true
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
    # Without it, the checkout's group_vars/ would beat the scenario's inventory.
    ANSIBLE_PRECEDENCE: all_plugins_play,groups_plugins_play,all_inventory,groups_inventory,all_plugins_inventory,groups_plugins_inventory
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/.lab/${MOLECULE_SCENARIO_NAME}/inventory
        - --diff
  playbooks:
    create: ../lab/create.yml
    converge: ../../site.yml
    destroy: ../lab/destroy.yml
verifier:
  name: testinfra
  directory: tests/converged
  options:
    durations: "8"
    v: true
scenario:
  test_sequence:
    - create
    - check
    - verify tests/bare
    - converge
    - idempotence
    - verify
