"""A simulated model endpoint: real HTTP on the loopback interface, with a function in place of the model."""

from freshbench.simulator.script import Raw, Reply, Request, error
from freshbench.simulator.server import Simulator

__all__ = ["Raw", "Reply", "Request", "Simulator", "error"]
