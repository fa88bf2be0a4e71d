site_name: hookpost
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions: [pymdownx.highlight, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - index.md
  - quickstart.md
  - How-to:
      - outbox.md
      - django.md
      - receiving.md
      - testing.md
      - web.md
      - events.md
      - choices.md
      - formats.md
      - migrating.md
      - deployment.md
      - operations.md
      - networks.md
      - backends.md
  - Look-up:
      - guarantees.md
      - delivery-rules.md
      - wire-format.md
      - limits.md
      - performance.md
      - architecture.md
      - reference.md
