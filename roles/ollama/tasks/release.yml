---
- name: Name the release that would be installed
  ansible.builtin.debug:
    msg: Would install {{ __ollama_release }}/{{ __ollama_archive }} in {{ __ollama_home }}
  changed_when: true
  when: ansible_check_mode

# It gets its final name last, so that an interrupted install never looks complete.
- name: Install
  when: not ansible_check_mode
  block:
    - name: Make a folder to unpack in
      ansible.builtin.file:
        path: "{{ __ollama_home }}.partial"
        state: directory
        mode: "0755"

    - name: Download Ollama and verify its checksum
      ansible.builtin.get_url:
        url: "{{ __ollama_release }}/{{ __ollama_archive }}"
        dest: "{{ __ollama_home }}.tar.zst"
        checksum: sha256:{{ ollama_checksum.removeprefix('sha256:') or __ollama_release ~ '/sha256sum.txt' }}
        tmp_dest: "{{ __ollama_home | dirname }}"
        timeout: 60
        mode: "0644"

    - name: Unpack Ollama
      ansible.builtin.unarchive:
        src: "{{ __ollama_home }}.tar.zst"
        dest: "{{ __ollama_home }}.partial"
        remote_src: true

    - name: Remove the archive, and what is left of a damaged install
      ansible.builtin.file:
        path: "{{ item }}"
        state: absent
      loop: ["{{ __ollama_home }}.tar.zst", "{{ __ollama_home }}"]

    - name: Put the release in place
      ansible.builtin.command:
        argv: [mv, --no-target-directory, "{{ __ollama_home }}.partial", "{{ __ollama_home }}"]
        creates: "{{ __ollama_home }}"
