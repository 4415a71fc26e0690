class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  node:
    description: The node's name in findings. Defaults to its host name.
    type: str
  fail_on_fault:
    description: Whether a fault fails the task. If not, the caller must look at the returned C(findings).
    type: bool
    default: true
"""
