# Trains a model of MNIST, distills it, and publishes the playground with it on GitHub Pages.
# Once, under the repository's Settings > Pages, set Source to "GitHub Actions".
name: Playground

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Train
        run: go run ./cmd/train-mnist -out runs/teacher
      - name: Distill
        run: go run ./cmd/train-mnist -task distill -teacher runs/teacher -out runs/student
      - name: Export
        run: go run ./cmd/playground -model runs/student -export site
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
