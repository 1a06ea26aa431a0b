"""A model switch: the flow pipeline with queues, ECN, PFC and telemetry. See docs/switch.md."""

from goldwire.switch.config import Classifier, Domain, EcnMarking, Pfc, QueueConfig, Role
from goldwire.switch.switch import Switch

__all__ = ["Classifier", "Domain", "EcnMarking", "Pfc", "QueueConfig", "Role", "Switch"]
