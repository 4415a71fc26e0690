---
# Takes __sparkrig_packages, the missing ones.
# On a bare node apt cannot foretell anything, since --check leaves its package lists empty.
- name: Name the packages that would be installed
  ansible.builtin.debug:
    msg: Would install {{ __sparkrig_packages | join(', ') }}
  changed_when: true
  when: ansible_check_mode

- name: Install
  when: not ansible_check_mode
  block:
    # Packages reload systemd.
    - name: Keep the GPU in running containers when systemd reloads
      sparkrig.cluster.gpu_containers:
        node: "{{ inventory_hostname }}"
        consent: "{{ __sparkrig_plan.take_over }}"

    # One stale source of the owner's must not stop packages from the others.
    - name: Refresh the package lists
      ansible.builtin.apt:
        update_cache: true
        update_cache_retries: 3
        lock_timeout: "{{ sparkrig_apt_lock_timeout }}"
      register: __sparkrig_apt_update
      changed_when: false
      failed_when: false

    - name: Say if that failed
      sparkrig.cluster.report:
        findings: "{{ __sparkrig_apt_update | sparkrig.cluster.apt_update_findings(inventory_hostname) }}"

    - name: Remember them for teardown
      sparkrig.cluster.managed_file:
        path: "{{ 'additions' | sparkrig.cluster.record_path }}"
        content: "{{ ansible_facts['spark'].records | sparkrig.cluster.additions_text(packages=__sparkrig_new) }}"
      vars:
        __sparkrig_new: "{{ __sparkrig_packages | sparkrig.cluster.missing_packages(ansible_facts['spark']) }}"

    - name: Install packages, waiting for the dpkg lock
      ansible.builtin.apt:
        name: "{{ __sparkrig_packages }}"
        lock_timeout: "{{ sparkrig_apt_lock_timeout }}"
        fail_on_autoremove: true
        policy_rc_d: "{{ 101 if __sparkrig_unwanted_units is defined else omit }}"
        install_recommends: "{{ __sparkrig_recommended | default(omit) }}"
      environment:
        # Ubuntu's needrestart would restart the owner's services.
        NEEDRESTART_SUSPEND: "1"

    # Debian's packages enable a service of their own, which would run beside sparkrig's.
    - name: Switch off the services that came with them
      ansible.builtin.systemd_service:
        name: "{{ __sparkrig_unwanted_units[item] }}"
        state: stopped
        enabled: false
      loop: "{{ __sparkrig_unwanted_units | default({}) | list | intersect(__sparkrig_packages) }}"

    - name: Read the node again
      ansible.builtin.import_tasks: read.yml
