---
__models_secrets: "{{ models_hf_token | sparkrig.cluster.models_secrets(models_registry_logins, models_environment) }}"
__models_surveys: "{{ dict(__sparkrig_nodes | zip(__sparkrig_nodes | map('extract', hostvars, ['ansible_facts', 'spark_models']))) }}"
__models_is_dry: "{{ ansible_check_mode or __models_dry_run | default(false) }}"
__models_head_start: "{{ __models_transfers.fetches | sparkrig.cluster.models_head_start if __models_decision.outstanding else [] }}"
__models_fetched: "{{ __models_pulls.results | default([]) if __models_decision.outstanding else [] }}"
__models_lock_text: "{{ __models_decision | sparkrig.cluster.models_lock_text(__sparkrig_plan, __models_surveys, __models_fetched) }}"
__models_found: "{{ ansible_play_batch | map('extract', hostvars, ['__models_listed', 'models']) | flatten }}"
