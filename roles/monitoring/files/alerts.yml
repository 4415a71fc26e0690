---
groups:
  - name: sparkrig
    rules:
      - alert: NodeSilent
        expr: up{job="sparkrig"} == 0
        for: 2m
        annotations: {summary: The node is down or its cable is out. Run sparkrig doctor.}
      - alert: MetricsStale
        expr: up{job="sparkrig"} == 1 unless on (instance) time() - node_textfile_mtime_seconds < 120
        for: 2m
        annotations: {summary: The other alerts are blind on this node. See journalctl -u sparkrig-metrics.}
      - alert: MemoryLow
        # A healthy busy node has been seen at 3.5 GiB, and the guard acts at 2.
        expr: node_memory_MemAvailable_bytes < 3 * 2^30
        for: 1m
        annotations: {summary: Running out can freeze a Spark. Lower context or concurrency.}
      - alert: GpuHot
        expr: sparkrig_gpu_temperature_celsius > 90
        for: 5m
        annotations: {summary: Heat is suspected of switching Sparks off. Give it air or cap the clock.}
      - alert: GpuClockStuck
        expr: sparkrig_gpu_clock_hertz <= 900e6 and sparkrig_gpu_utilization_ratio >= 0.8
        for: 5m
        annotations: {summary: The GPU is in a low-power state. Shut down and unplug the power for five minutes.}
      - alert: LinkFailedGate
        expr: sparkrig_gate_faults > 0
        annotations: {summary: The last measurement of the link found a fault. Run sparkrig verify.}
      - alert: DeploymentFailed
        expr: sparkrig_deployment_state{state="failed"} == 1
        annotations: {summary: It has given up. sparkrig status says why.}
      - alert: DeploymentWaiting
        expr: sparkrig_deployment_state{state="waiting"} == 1
        for: 30m
        annotations: {summary: It waits for a peer or a healthy link. sparkrig status says which.}
      - alert: DeploymentInterrupted
        expr: time() - sparkrig_deployment_incident_timestamp_seconds < 3600
        annotations: {summary: It stopped serving within the hour. sparkrig status says why.}
      - alert: GatewayDown
        expr: sparkrig_gateway_up == 0
        for: 1m
        annotations: {summary: The gateway or this node's relay passes no requests on. Run sparkrig status.}
      - alert: ReplicaUnreachable
        # A deployment that is stopped, or has a rank that is loading, raises nothing.
        expr: >-
          sparkrig_gateway_replica_up == 0
          and on (deployment) min by (deployment) (sparkrig_deployment_state{state="ready"}) == 1
        for: 2m
        annotations: {summary: It is ready but the gateway cannot reach it. Run sparkrig status.}
      - alert: DeploymentNotRouted
        expr: >-
          (max by (deployment) (sparkrig_deployment_state{state="ready"}) == 1 and on () sparkrig_gateway_up == 1)
          unless on (deployment) sparkrig_gateway_replica_up
        for: 1h
        annotations: {summary: It is ready but the gateway does not know it. Run sparkrig up.}
      - alert: NodeNeedsCare
        expr: sparkrig_node_troubles > 0
        for: 10m
        annotations: {summary: A disk is nearly full or a record is damaged or a unit is disabled. Run sparkrig status.}
