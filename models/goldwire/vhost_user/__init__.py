"""A vhost-user back end, through which a virtual machine's own driver uses a vNIC's rings."""

from goldwire.vhost_user.memory import SharedMemory
from goldwire.vhost_user.messages import VhostUserError
from goldwire.vhost_user.server import VhostUserServer

__all__ = ["SharedMemory", "VhostUserError", "VhostUserServer"]
