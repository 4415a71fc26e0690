---
__ollama_version: "{{ (ollama_version | string).removeprefix('v') }}"
__ollama_home: /opt/sparkrig/ollama/{{ __ollama_version }}
__ollama_release: "{{ ollama_release_url }}/v{{ __ollama_version }}"
__ollama_architectures: {aarch64: arm64, x86_64: amd64}
__ollama_archive: ollama-linux-{{ __ollama_architectures[ansible_facts['spark'].system.architecture] }}.tar.zst
__ollama_installation:
  version: "{{ __ollama_version }}"
  home: "{{ __ollama_home }}"
  release_url: "{{ __ollama_release }}"
  archive: "{{ __ollama_archive }}"
  checksum: "{{ ollama_checksum }}"
  service_user: "{{ sparkrig_service_user }}"
__ollama_survey_is_stale: >-
  {{ __ollama_survey | default(none) | sparkrig.cluster.ollama_survey_is_stale(ansible_facts['spark'], __models_decision | default(none)) }}
__ollama_given:
  home: "{{ __ollama_home }}"
  store: "{{ ollama_store }}"
  timeout: "{{ ollama_timeout }}"
  reserve_gib: "{{ ollama_memory_reserve_gib }}"
  held: "{{ __ollama_held }}"
