# The site's settings and menu, for Zensical. scripts/build_site.py builds it.
site_name: merlin-schema
docs_dir: build/pages
theme:
  font: false # The site loads nothing from other hosts.
  features: [content.code.copy, navigation.sections, search.highlight]
nav:
  - Home: index.md
  - Tutorials:
      - tutorials/guide.md
      - tutorials/nightly.md
      - tutorials/movielens.md
  - How-to guides:
      - how-to/infer.md
      - how-to/writing-rules.md
      - how-to/other-languages.md
      - how-to/diff.md
      - how-to/samples.md
      - how-to/checking.md
      - how-to/lakes.md
      - how-to/streams.md
      - how-to/quarantine.md
      - how-to/profiles.md
      - how-to/drift.md
      - how-to/history.md
      - how-to/dataset.md
      - how-to/writing.md
      - how-to/workflows.md
      - how-to/history-features.md
      - how-to/target-encoding.md
      - how-to/saved-workflows.md
      - how-to/refitting.md
      - how-to/training.md
      - how-to/serving.md
      - how-to/clusters.md
      - how-to/gpu.md
      - how-to/moving.md
      - how-to/testing-your-code.md
      - how-to/conformance.md
  - Reference:
      - reference/command.md
      - reference/api.md
      - reference/progress.md
      - reference/model.md
      - reference/types.md
      - reference/format.md
      - reference/expressions.md
      - Rules: reference/rules.md
      - reference/reports.md
      - reference/folders.md
      - reference/text-files.md
      - reference/tfrecord.md
      - reference/stores.md
      - reference/state.md
      - reference/operators.md
      - reference/categorify.md
      - reference/conformance-cases.md
  - Design:
      - design/architecture.md
      - design/footers.md
      - design/benchmarks.md
