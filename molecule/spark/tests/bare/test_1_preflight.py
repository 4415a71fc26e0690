from lab.checks import faults_of, is_untouched


def test_every_problem_is_reported_at_once_and_nothing_changes(cluster, nodes, fault, undo):
    a, b = nodes.values()
    fault(a, "driver", "590.44.01")
    undo(b, "umount /proc/meminfo")
    b.check_output(
        "{ grep -v ^Cma /proc/meminfo; echo 'CmaTotal: 0 kB'; echo 'CmaFree: 512000 kB'; } > /run/meminfo"
        " && mount --bind /run/meminfo /proc/meminfo"
    )
    undo(b, "docker rm --force owners-app; systemctl stop owners-server")
    b.check_output("docker run --detach --interactive --network none --name owners-app ubuntu:24.04 cat")
    b.check_output("systemd-run --unit=owners-server --collect python3 -m http.server --bind 127.0.0.1 9000")
    deployments = {
        "typo": {"engine": "olama", "model": "gpt-oss:20b"},
        "busy": {"engine": "ollama", "model": "gpt-oss:20b", "port": 9000},
    }

    result = cluster(sparkrig_deployments=deployments, preflight_min_free_gib=10**6).up()

    assert faults_of(result) == {
        ("bad_deployment", ""),
        ("port_taken", "spark-b"),
        ("driver_branch", "spark-a"),
        ("driver_mismatch", ""),
        ("kernel_kho", "spark-b"),
        ("disk_low", "spark-a"),
        ("disk_low", "spark-b"),
        ("docker_restart_disturbs", "spark-b"),
    }
    assert all(is_untouched(host) for host in nodes.values())

    assert faults_of(cluster().up(tags="docker")) == {("docker_restart_disturbs", "spark-b")}
    assert b.docker("owners-app").is_running


def test_a_node_whose_gpu_is_gone_is_refused(cluster, nodes, fault):
    fault(nodes["spark-b"], "no-gpu")

    result = cluster().up(tags="preflight")

    assert faults_of(result) == {("gpu_missing", "spark-b")}, result
