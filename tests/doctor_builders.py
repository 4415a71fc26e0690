"""A healthy pair that was set up by hand and runs a split vLLM, for tests to break."""

from dataclasses import replace

from ansible_collections.sparkrig.cluster.plugins.plugin_utils import role_options
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.doctor import diagnosis
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.doctor.patients import Case, Node
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.settings import Settings
from builders import RAILS, address, spark

VARIABLES = {name: option.get("default") for name, option in role_options.read(("preflight", "fabric_gate")).items()}


def meminfo(**gib):
    sizes = {"MemTotal": 121, "MemFree": 9, "MemAvailable": 14, "Cached": 6, "AnonPages": 7} | gib
    return "".join(f"{name}: {int(size * 2**20)} kB\n" for name, size in sizes.items())


def engine(number=1, **changes):
    environment = {
        "VLLM_HOST_IP": f"10.7.0.{number}",
        "NCCL_SOCKET_IFNAME": RAILS[0],
        "GLOO_SOCKET_IFNAME": RAILS[0],
        "NCCL_IB_HCA": "rocep1s0f1,roceP2p1s0f1",
    }
    reply = {"outcome": "answers", "detail": "it answered"} if number == 1 else {"outcome": "not_asked", "detail": ""}
    return {
        "kind": "vllm",
        "name": "vllm_node",
        "model": "some/model",
        "age_seconds": 4000,
        "is_split": True,
        "has_memory_limit": True,
        "environment": environment,
        "ray_address": "",
        "sees_rdma": True,
        "locked_bytes": None,
        "restart_policy": "no",
        "login_user": "",
        "unmounted_cache": "",
        "compile_caches_on_network": [],
        "listens": "127.0.0.1",
        "reply": reply | {"takes_no_key": True},
        "log": "",
    } | changes


def _node(name, number):
    facts, addresses = spark(number), (f"10.7.0.{number}", f"10.7.1.{number}")
    address(facts, *(f"{one}/24" for one in addresses), mtu=9000)
    for port, held in zip(facts["rdma"][2:], addresses, strict=True):
        entry = {"device": port["device"], "index": 3, "gid": "", "address": held, "version": 2}
        port["gids"] = [entry | {"interface": port["interface"]}]
    machine = {
        "meminfo": meminfo(),
        "kernel_log": "",
        "last_words": "",
        "hottest_celsius": 71,
        "gpu_loads": [{"percent": 96, "megahertz": 2400, "watts": "45.1", "is_throttled": False}] * 3,
        "gpu_users": ["VLLM::Worker (process 7) has 96.0 GiB"],
        "tuning": {"min_free_kbytes": 45056, "watermark_scale_factor": 10, "swappiness": 60},
        "removes_ipc": True,
        "forces_cdi": False,
        "wireless": ["wlP9s9"],
        "programs": ["ib_write_bw"],
    }
    seen = {
        "machine": machine,
        "identity": {"users": ["me"], "serials": [], "host_name": f"spark-{number}f2e"},
        "engines": [engine(number)],
        "ended": [],
        "images": [{"name": "vllm-node", "id": "sha256:1", "layers": ["one"]}],
        "ollama_clients": {},
        "caches": [],
        "versions": {"DGX OS": "7.6.0", "docker-ce": "5:28.3.3-1~ubuntu.24.04~noble"},
    }
    return Node(name, facts, seen)


class Pair:
    def __init__(self):
        self.a, self.b = _node("spark-a", 1), _node("spark-b", 2)
        self.machine, self.engine = self.a.seen["machine"], self.a.seen["engines"][0]
        self.case, self.link_results = Case([self.a, self.b], Settings(), VARIABLES), []

    def rail(self, number):
        return self.a.facts["network"]["interfaces"][RAILS[number]]

    def change(self, **fields):
        self.case = replace(self.case, **fields)

    def idle(self):
        for node in (self.a, self.b):
            node.seen["engines"].clear()
            node.seen["machine"] |= {"gpu_users": [], "meminfo": meminfo(MemFree=112, MemAvailable=116, AnonPages=1)}

    def ended_with(self, log, code=1):
        self.idle()
        self.a.seen["ended"].append({"name": "vllm_node", "exit_code": code, "ran_out_of_memory": False, "log": log})

    def diagnose(self):
        return diagnosis.make(self.case, self.link_results, measure=True)

    def found(self):
        return {(one["name"], one["severity"]) for one in self.diagnose().findings}
