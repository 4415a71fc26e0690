---
# For the role serving. Takes __models_order: what is to be made once, and the nodes that need it.
- name: Make it on the first node
  run_once: true
  block:
    - name: Make {{ __models_order.artifact.what }}
      sparkrig.cluster.node_job:
        work: {job: make, node: "{{ __models_order.nodes[0] }}", artifact: "{{ __models_order.artifact }}"}
        secrets: "{{ __models_secrets }}"
      delegate_to: "{{ __models_order.nodes[0] }}"
      register: __models_made

    - name: Stop if that failed
      sparkrig.cluster.report:
        findings: "{{ __models_made.findings }}"

- name: Ask which of the others lack it
  ansible.builtin.import_tasks: adopt.yml
  vars:
    __models_is_due: false

- name: Bring it to them
  when: __models_adoptions.results | selectattr('is_lacking') | length > 0
  block:
    - name: Copy to the peers
      ansible.builtin.include_tasks: copy.yml
      loop: "{{ __models_order | sparkrig.cluster.artifact_copies(__sparkrig_plan, __models_request, __models_made.made, __models_adoptions.results) }}"
      loop_control:
        loop_var: __models_step
        label: "{{ __models_step.offer.node }} to {{ __models_step.receipt.node }}"

    - name: Give it its name there
      ansible.builtin.include_tasks: adopt.yml
      vars:
        __models_is_due: true
