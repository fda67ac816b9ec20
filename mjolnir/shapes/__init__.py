"""The requests and replies of the control API, each defined once, as attrs classes.

The routes, the OpenAPI document and the typed clients use these classes. `mj` and the dashboard
are checked against them through `mjolnir.client.shapes`. What builds a reply belongs to its route.
"""
