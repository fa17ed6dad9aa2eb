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
      - Risks on a real table: likelihood.md
      - Choosing a strategy: strategies.md
      - Curricula that adapt: adapting.md
      - Noisy labels: noisy-labels.md
      - Checks and raters: checking.md
      - Did it help?: comparing.md
      - The estimator: estimator.md
      - Predicting, explaining and exporting: predicting.md
      - From a risk to a decision: decisions.md
      - Recipes: recipes.md
      - Several devices and machines: sharding.md
      - Any JAX loop: jax-loop.md
      - Supported models: models.md
      - Coming from prosemble: migrating.md
  - Evidence:
      - Is my model more accurate?: accuracy.md
      - Where does the gain come from?: gains.md
      - When does the order matter?: order.md
      - Does it harm labels that are facts?: harm.md
      - Where does it not help?: limits.md
      - Does it find the wrong labels?: finding-errors.md
      - How many labels are wrong?: counting-errors.md
      - What do checks and votes add?: checks-and-votes.md
      - Can I trust the probabilities?: calibration.md
      - Can I trust a verdict?: verdicts.md
      - How does it do on real tables?: real-tables.md
      - How good are its decisions?: real-decisions.md
      - Is it as accurate as others?: other-classifiers.md
      - What do encoding and sampling cost?: shortcuts.md
      - Which parts of the noise model matter?: ablation.md
      - Speed: speed.md
      - Theory and a CNN: theory.md
      - Method and data: benchmarks.md
  - Extending it:
      - Writing a plugin: plugin-tutorial.md
      - Supporting a toolkit: toolkits.md
      - Hook reference: hooks.md
  - Glossary: glossary.md
  - API reference: api.md
  - Architecture: architecture.md
