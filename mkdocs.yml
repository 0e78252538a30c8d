site_name: hedgerow
site_description: Fast random forests, Gaussian processes and the bootstrap, with intervals that cover
theme:
  font: false
  palette: {primary: green}
  features: [navigation.tabs, navigation.sections, navigation.footer, content.code.copy]
markdown_extensions: [tables, admonition, pymdownx.highlight, pymdownx.superfences, toc: {permalink: true}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - Start:
      - index.md
      - installation.md
      - Tutorials:
          - Random forests: tutorial/forests.md
          - Gaussian processes: tutorial/gaussian-processes.md
          - The bootstrap: tutorial/bootstrap.md
          - Comparing two models: tutorial/comparing-models.md
  - Guides:
      - Forests:
          - guides/forests.md
          - guides/forest-intervals.md
          - guides/weights.md
          - guides/explaining-forests.md
          - guides/unsupervised-forests.md
          - guides/forest-variants.md
      - Gaussian processes:
          - guides/gaussian-processes.md
          - guides/kernels.md
          - guides/gp-posterior.md
          - guides/gp-large-data.md
          - guides/gp-classes-and-counts.md
          - guides/gp-multiple-outputs.md
      - The bootstrap: [guides/bootstrap.md, guides/hypothesis-tests.md, guides/regression.md]
      - Any model: [guides/tables.md, guides/model-evaluation.md, guides/plots.md, guides/saving.md, guides/distributed.md]
  - Migration: [migration/scikit-learn-forests.md, migration/scikit-learn-gp.md, migration/scipy.md]
  - Methods:
      - methods/forests.md
      - methods/forest-intervals.md
      - methods/explanations.md
      - methods/gaussian-processes.md
      - methods/gp-solvers.md
      - methods/bootstrap.md
      - methods/metrics.md
  - Reference:
      - reference/forests.md
      - reference/bagging.md
      - reference/gaussian-processes.md
      - reference/kernels.md
      - reference/bootstrap.md
      - reference/schemes.md
      - reference/evaluation.md
      - reference/utilities.md
      - reference/tables.md
      - reference/limits.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/speed.md
      - benchmarks/microbenchmarks.md
      - benchmarks/scaling.md
      - benchmarks/gp-scaling.md
      - benchmarks/forest-accuracy.md
      - benchmarks/weights.md
      - benchmarks/forest-coverage.md
      - benchmarks/gp-coverage.md
      - benchmarks/bootstrap-coverage.md
      - benchmarks/score-coverage.md
  - Development: [development/index.md, development/architecture.md, development/extending.md, development/file-format.md]
