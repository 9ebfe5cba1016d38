## alternatives.install
editor:
  alternatives.install:
    - link: /usr/bin/editor
    - path: /usr/bin/vim.basic
    - priority: 60

## alternatives.set
editor:
  alternatives.set:
    - path: /usr/bin/vim.basic

## alternatives.auto
editor:
  alternatives.auto

## alternatives.remove
editor:
  alternatives.remove:
    - path: /bin/ed
