"""Limiting what an agent, a script or a check can reach. `start` holds the two ways to run one."""
