"""Goldwire's golden model: a RoCEv2 HCA and a flow-offload pipeline in virtual time."""

__version__ = "0.1.0"
