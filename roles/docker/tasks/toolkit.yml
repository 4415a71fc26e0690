---
- name: Ask whether apt knows the toolkit
  ansible.builtin.command:
    argv: [apt-cache, madison, nvidia-container-toolkit]
  register: __docker_toolkit_offers
  changed_when: false
  check_mode: false

- name: Add NVIDIA's repository
  when: __docker_toolkit_offers.stdout == ''
  block:
    - name: Fetch its signing key
      ansible.builtin.get_url:
        url: "{{ docker_toolkit_repository }}/gpgkey"
        dest: /usr/share/keyrings/sparkrig-nvidia-container-toolkit.asc
        mode: "0644"

    - name: List it as a source
      sparkrig.cluster.managed_file:
        path: /etc/apt/sources.list.d/sparkrig-nvidia-container-toolkit.list
        content: >
          deb [signed-by=/usr/share/keyrings/sparkrig-nvidia-container-toolkit.asc]
          {{ docker_toolkit_repository }}/stable/deb/$(ARCH) /

- name: Install the toolkit
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: install_packages
  vars:
    __sparkrig_packages: [nvidia-container-toolkit]
