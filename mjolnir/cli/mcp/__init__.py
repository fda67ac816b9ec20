"""Mjolnir as a server of the Model Context Protocol, for any agent."""
