"""The Reuters experiment of Fragos, Maistros and Skourlas (2005)."""

from bench.fragos.task import Reuters

__all__ = ["Reuters"]
