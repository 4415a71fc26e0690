---
# meta/argument_specs.yml describes each variable.
cluster_ssh_login_user: true
