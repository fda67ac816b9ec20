"""Pull requests and issues on GitHub, Gitea and GitLab. `forge.py` is what each of them does."""
