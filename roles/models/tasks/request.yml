---
# With __models_only, a list like models_extra, nothing else is wanted but any __models_only_images.
- name: Work out what is wanted
  ansible.builtin.set_fact:
    __models_request: >-
      {{ __sparkrig_plan | sparkrig.cluster.models_request(
           __sparkrig_facts,
           ansible_play_batch,
           __models_only is undefined,
           extra=__models_only | default(models_extra),
           images=models_images if __models_only is undefined else __models_only_images | default([]),
           update=models_update,
           verify=models_verify,
           store=models_store,
           ollama_store=ollama_store | default('/var/lib/sparkrig/ollama'),
           search_paths=models_search_paths,
           memory_share=models_memory_share | float,
           port=models_port,
           hf_endpoint=models_hf_endpoint) }}
  run_once: true

- name: Stop on what cannot be understood
  sparkrig.cluster.report:
    findings: "{{ __models_request.findings + models_registry_logins | sparkrig.cluster.models_secret_problems(models_environment) }}"
  run_once: true
