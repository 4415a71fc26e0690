---
sparks:
  hosts:
    spark-a:
      sparkrig_rail_interfaces: [wire0]
    spark-b:
      sparkrig_rail_interfaces: [cable7]
  vars:
    sparkrig_transport: tcp
    sparkrig_gpu: false
    preflight_min_free_gib: 2
    ollama_memory_reserve_gib: 1
    # Debian packs the command apart from the daemon.
    docker_packages: "{{ ['docker.io'] + ['docker-cli'] * ansible_facts['spark'].system.name.startswith('Debian') }}"
    fabric_gate_duration: 1
    fabric_gate_tcp_min_gbits: 0.5
