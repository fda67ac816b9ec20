"""The web viewer: the files in `static`, and how they are served."""
