## gem.installed
bundler:
  gem.installed:
    - version: '~> 2.5'

## gem.removed
rake:
  gem.removed

## gem.sources_add
https://gems.example.com/:
  gem.sources_add

## gem.sources_remove
https://old.example.com/:
  gem.sources_remove
