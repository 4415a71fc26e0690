---
# Takes __models_order. The engine's changed deployments are stopped by now, so a failure must not keep them from starting.
- name: Build while the deployments are stopped
  block:
    - name: Build it, and bring it to the nodes that need it
      ansible.builtin.include_role:
        name: sparkrig.cluster.models
        tasks_from: make
  rescue:
    - name: Keep the failed build for the end of the run
      ansible.builtin.import_tasks: keep_failure.yml
