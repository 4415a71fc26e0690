"""How the controller logs in to a lab's nodes, whatever they are made of."""

from dataclasses import dataclass

LOGIN_USER = "owner"
PASSWORD = "lab password"


@dataclass(frozen=True)
class Login:
    address: str
    port: int
    host_key: str
