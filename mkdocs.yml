site_name: lvq_curriculum_plugin
site_description: Curriculum learning for prosemble's LVQ classifiers, in one line.

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_section_style: table
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  anchors: warn
  omitted_files: warn

nav:
  - Getting started: index.md
  - Using it:
      - A table, start to finish: walk-through.md
      - Tables as they come: tables.md
      - Choosing a strategy: strategies.md
      - Noisy labels: noisy-labels.md
      - Checks and raters: checking.md
      - Did it help?: comparing.md
      - The estimator: estimator.md
      - Predicting, explaining and exporting: predicting.md
      - Several devices and machines: sharding.md
      - Any JAX loop: jax-loop.md
      - Supported models: models.md
      - Coming from prosemble: migrating.md
  - Evidence:
      - Accuracy: accuracy.md
      - Speed: speed.md
      - Theory and a CNN: theory.md
  - Extending it:
      - Writing a plugin: plugin-tutorial.md
      - Supporting a toolkit: toolkits.md
      - Hook reference: hooks.md
  - Glossary: glossary.md
  - API reference: api.md
  - Architecture: architecture.md
