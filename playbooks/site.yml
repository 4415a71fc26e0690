---
- name: Require nodes
  ansible.builtin.import_playbook: require_nodes.yml

# One play: after a failure, Ansible would start a second one on the remaining nodes.
- name: Build the cluster
  hosts: "{{ sparkrig_group | default('sparks') }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars:
    __sparkrig_exclusive: true
    # One deployment's failure keeps no other from starting, or from the gateway.
    __serving_reports_last: true
  roles:
    - {role: sparkrig.cluster.preflight, tags: [preflight]}
    - {role: sparkrig.cluster.base_os, tags: [base_os]}
    - {role: sparkrig.cluster.cluster_ssh, tags: [cluster_ssh]}
    - {role: sparkrig.cluster.docker, tags: [docker]}
    - {role: sparkrig.cluster.fabric, tags: [fabric]}
    - {role: sparkrig.cluster.nccl, tags: [nccl]}
    - {role: sparkrig.cluster.fabric_gate, tags: [fabric_gate]}
    - {role: sparkrig.cluster.models, tags: [models]}
    - {role: sparkrig.cluster.serving, tags: [serving]}
    - {role: sparkrig.cluster.ollama, tags: [ollama]}
    - {role: sparkrig.cluster.lmstudio, tags: [lmstudio]}
    - {role: sparkrig.cluster.vllm, tags: [vllm]}
    - {role: sparkrig.cluster.sglang, tags: [sglang]}
    - {role: sparkrig.cluster.tensorrt_llm, tags: [tensorrt_llm]}
    - {role: sparkrig.cluster.gateway, tags: [gateway]}
    - {role: sparkrig.cluster.open_webui, tags: [open_webui]}
    - {role: sparkrig.cluster.monitoring, tags: [monitoring]}
  tasks:
    - name: Say what is served
      sparkrig.cluster.summary:
      run_once: true
      tags: [ollama, lmstudio, vllm, sglang, tensorrt_llm, gateway]

    # The same as the role serving's report_faults.yml, which a linked playbooks/ folder has no path to.
    - name: Fail if a deployment has failed
      sparkrig.cluster.report:
        findings: "{{ __serving_all_faults }}"
      vars:
        __serving_all_faults: "{{ ansible_play_batch | sort | map('extract', hostvars) | map(attribute='__serving_faults', default=[]) | flatten }}"
      when: __serving_all_faults != []
      run_once: true
      tags: [always]

    - name: Set aside damaged records that no role has written anew
      sparkrig.cluster.deployment_control:
        state: repaired
        node: "{{ inventory_hostname }}"
      when: "'damaged' in ansible_facts['spark'].records and not ansible_skip_tags"
