---
# meta/argument_specs.yml describes each variable.
sparkrig_group: sparks
sparkrig_deployments: null
sparkrig_transport: roce
sparkrig_gpu: true
sparkrig_take_over: false
sparkrig_waived_findings: []
sparkrig_service_user: sparkrig
sparkrig_rail_interfaces: []
sparkrig_rail_subnets: []
sparkrig_rail_mtu: 9000
sparkrig_gid_index: null
sparkrig_lock_file: ""
sparkrig_apt_lock_timeout: 900
sparkrig_run_lock_timeout: 300
