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
  - pymdownx.snippets: {check_paths: true}
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  anchors: warn
  omitted_files: warn

nav:
  - Getting started: index.md
  - A table, start to finish: walk-through.md
  - Using it:
      - Choosing a strategy: strategies.md
      - Did it help?: comparing.md
      - Wrong labels, checks and raters: noisy-labels.md
      - Raw tables and risks: tables.md
      - Predicting, explaining and exporting: predicting.md
      - From a risk to a decision: decisions.md
      - Recipes: recipes.md
      - The estimator: estimator.md
      - Models and prosemble: models.md
      - Any JAX loop: jax-loop.md
  - Evidence and limits: evidence.md
  - Methods: methods.md
  - Extending it:
      - Writing a plugin: plugin-tutorial.md
      - Supporting a toolkit: toolkits.md
      - Hook reference: hooks.md
      - Architecture: architecture.md
  - Glossary: glossary.md
  - API reference: api.md
