version: v1
lint:
  use:
    - DEFAULT
breaking:
  use:
    - FILE
