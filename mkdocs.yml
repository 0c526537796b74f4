site_name: restless-gym
site_description: Restless bandits for Gymnasium
strict: true
use_directory_urls: false # So that site/index.html opens straight from the disk.
exclude_docs: _scripts/
hooks: [docs/_scripts/hooks.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The default fonts come from the network.
  features: [content.code.copy, navigation.footer, navigation.indexes]
  palette: {primary: blue grey}

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., baselines]
          options:
            allow_inspection: false # Reading the source is enough, so the build needs no torch.
            docstring_style: null
            extensions: [griffe_sphinx] # Attributes are documented by `#:` comments.
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            filters: ["!^_"]

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to:
      - Train and rank an agent: how-to/train-and-rank.md
      - Judge a table: how-to/judge-a-table.md
      - Solve a budgeted problem: how-to/solve-from-matrices.md
      - Write an agent: writing-agents.md
      - Run a whole study: study.md
  - Environments:
      - Keywords, observations and regret: environments.md
      - Gaussian kernels: kernels.md
      - Families of laws: families.md
      - Budgets and arms that react: reactive.md
      - Replaying a table: traces.md
      - Reading tables: tables.md
  - Env ids:
      - envs/index.md
      - envs/RestlessGP-v0.md
      - envs/RestlessGPSmooth-v0.md
      - envs/RestlessGPRough-v0.md
      - envs/RestlessMixing-v0.md
      - envs/RestlessChannel-v0.md
      - envs/RestlessAds-v0.md
      - envs/RestlessMovingAverage-v0.md
      - envs/RestlessSticky-v0.md
      - envs/RestlessJumps-v0.md
      - envs/RestlessMeta-v0.md
      - envs/RestlessTrace-v0.md
      - envs/Restless-v0.md
      - envs/RestlessAdherence-v0.md
      - envs/RestlessCollapsing-v0.md
      - envs/RestlessRestart-v0.md
      - envs/RestlessCirculant-v0.md
      - envs/RestlessDeadline-v0.md
      - envs/RestlessAge-v0.md
      - envs/RestlessMDP-v0.md
  - Agents:
      - The baselines: agents.md
      - The adaptive agent: adaptive.md
      - The generalist: generalist.md
      - Training RL agents: training.md
  - Comparing:
      - Benchmarking: benchmarking.md
      - Results and statistics: results.md
      - Leaderboard: leaderboard.md
  - The paper: paper.md
  - Speed: speed.md
  - API reference:
      - restless_gym: api/core.md
      - restless_gym.processes: api/processes.md
      - restless_gym.theory: api/theory.md
      - restless_gym.sb3: api/sb3.md
      - Baselines: api/baselines.md
  - Glossary: glossary.md
  - Changelog: repository/CHANGELOG.md
  - Contributing: repository/CONTRIBUTING.md
