# conda brings what pip cannot: Python and gensim. pip brings the libraries that
# pyproject.toml lists, because their latest releases reach conda-forge later.
name: tarslib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - gensim>=4.4.0
  - pip
  - pip:
      - --prefer-binary
      - --editable .[test,topics]
