"""SessionWiki: one full-text index of the conversations that are run here and watched."""
