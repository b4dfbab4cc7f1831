"""The stages joined up, from settings and files to files. The workflow's scripts call these."""
