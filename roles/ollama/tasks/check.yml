---
# It changes nothing. The roles preflight and serving include it, so that a refusal comes before their changes.
# Takes __ollama_before_models: the role models is still to come.
- name: Check the release settings
  ansible.builtin.import_tasks: check_settings.yml

- name: Survey the node, unless the last survey still holds
  ansible.builtin.include_tasks: survey.yml
  when: __ollama_survey_is_stale

- name: Stop on a deployment that Ollama could not serve
  sparkrig.cluster.report:
    findings: "{{ __ollama_survey.findings + ([] if __ollama_awaits_models else __ollama_survey.provisional | default([])) }}"
  vars:
    # Under --check, the role models has only foretold its downloads, and has judged those models itself.
    __ollama_awaits_models: "{{ __ollama_before_models | default(false) or (ansible_check_mode and __models_provided is defined) }}"
