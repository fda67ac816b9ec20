"""An agent's questions and permission requests, and the checking of their answers."""
