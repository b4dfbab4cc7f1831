# main.post-deploy.sh adds simbigflow, so pyproject.toml stays the one list of dependencies.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
