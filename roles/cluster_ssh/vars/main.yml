---
__cluster_ssh_kinds: "{{ ['service', 'login'] if cluster_ssh_login_user | bool else ['service'] }}"
