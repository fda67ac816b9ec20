"""The routes of the control API, under /api/v1. Their bodies are in `mjolnir.shapes`."""
