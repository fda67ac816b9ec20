"""The charts of `GET /api/v1/history`. Times in a chart are Unix seconds."""
