"""Agents that work for other agents: sub-agents, the oracle, review and memory."""
