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
  - Start:
      - index.md
      - django.md
  - How-to:
      - outbox.md
      - choices.md
      - formats.md
      - events.md
      - web.md
      - receiving.md
      - testing.md
      - migrating.md
      - networks.md
      - deployment.md
      - operations.md
  - Reference:
      - delivery-rules.md
      - guarantees.md
      - limits.md
      - wire-format.md
      - performance.md
      - architecture.md
      - reference.md
